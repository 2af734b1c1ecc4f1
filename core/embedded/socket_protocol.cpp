#include "core/embedded/socket_protocol.h"

#include "core/codec/bytes.h"
#include "core/codec/record.h"
#include "io/text.h"

namespace restante::codec {

#define LAYOUT(Type, ...)                                          \
  template <>                                                      \
  struct Layout<Type> {                                            \
    static auto fields(auto& it) { return std::tie(__VA_ARGS__); } \
  }

LAYOUT(Error, it.code, it.message);
LAYOUT(ObjectId, it.pool, it.space, it.name);
LAYOUT(Guard, it.kind, it.version, it.key, it.value);
LAYOUT(KeyRange, it.begin, it.end);
LAYOUT(WriteOp, it.object, it.guards, it.remove, it.data, it.xattrs, it.erase_ranges, it.erase_keys, it.keys,
       it.durability);
LAYOUT(ByteRange, it.offset, it.length);
LAYOUT(Scan, it.prefix, it.after, it.limit);
LAYOUT(ReadOp, it.object, it.data, it.xattrs, it.keys, it.scans, it.durability);
LAYOUT(Page, it.entries, it.more);
LAYOUT(ObjectView, it.version, it.size, it.data, it.xattrs, it.keys, it.pages);
LAYOUT(ListOp, it.pool, it.space, it.cursor, it.limit);
LAYOUT(Listing, it.objects, it.cursor);
LAYOUT(LockOp, it.object, it.action, it.holder, it.lifetime);
LAYOUT(embedded::Request, it.call, it.writes, it.reads, it.list, it.lock, it.object, it.part, it.repair);
LAYOUT(embedded::Reconciliation, it.stray, it.miscounted, it.missing);
LAYOUT(embedded::Answer, it.error, it.view, it.listing, it.chunks);
LAYOUT(embedded::Reply, it.incarnation, it.answers);

}  // namespace restante::codec

namespace restante::embedded {
namespace {

constexpr codec::Format protocol{"store socket", 1};
constexpr std::uint64_t max_frame_bytes = 1ULL << 30;

}  // namespace

// A frame is its length in hex on a line of its own, then a record.
template <class Message>
Result<void> send(wire::Connection& connection, const Message& message) {
  codec::Writer writer;
  writer.put(protocol.version);
  writer.put(message);
  const std::string frame = std::move(writer).finish();
  TRY(connection.send(codec::sortable(frame.size()) + "\n"));
  TRY(connection.send(frame));
  return connection.flush();
}

template <class Message>
Result<Message> receive(wire::Connection& connection) {
  const auto length = parse_number<std::uint64_t>(TRY(connection.input().line(16)), 16);
  if (!length || *length > max_frame_bytes) return fail(Errc::invalid, "a bad frame on the store's socket");
  const std::string frame = TRY(connection.input().exactly(*length));
  codec::Reader reader(frame);
  TRY(reader.expect(protocol));
  Message message;
  reader.get(message);
  TRY(reader.finish(protocol));
  return message;
}

template Result<void> send(wire::Connection&, const Request&);
template Result<void> send(wire::Connection&, const Reply&);
template Result<Request> receive(wire::Connection&);
template Result<Reply> receive(wire::Connection&);

}  // namespace restante::embedded
