#include "core/embedded/socket_protocol.h"

#include "core/codec/record.h"
#include "core/wire/frame.h"

namespace restante::codec {

#define LAYOUT(Type, ...)                                          \
  template <>                                                      \
  struct Layout<Type> {                                            \
    static auto fields(auto& it) { return std::tie(__VA_ARGS__); } \
  }

LAYOUT(ObjectId, it.pool, it.space, it.name);
LAYOUT(Guard, it.kind, it.version, it.key, it.value);
LAYOUT(KeyRange, it.begin, it.end);
LAYOUT(WriteOp, it.object, it.guards, it.remove, it.data, it.xattrs, it.erase_ranges, it.erase_keys, it.keys,
       it.durability, it.frees_space);
LAYOUT(ByteRange, it.offset, it.length);
LAYOUT(Scan, it.prefix, it.after, it.limit);
LAYOUT(ReadOp, it.object, it.data, it.xattrs, it.keys, it.scans, it.durability, it.is_checked_by_reader);
LAYOUT(Page, it.entries, it.more);
LAYOUT(ObjectView, it.version, it.size, it.data, it.xattrs, it.keys, it.pages);
LAYOUT(ListOp, it.pool, it.space, it.cursor, it.limit);
LAYOUT(Listing, it.objects, it.cursor);
LAYOUT(LockOp, it.object, it.action, it.holder, it.lifetime, it.frees_space);
LAYOUT(embedded::Request, it.call, it.writes, it.reads, it.list, it.lock, it.object, it.part, it.repair);
LAYOUT(StoreFlaw, it.kind, it.detail, it.repaired);
LAYOUT(embedded::Answer, it.error, it.view, it.listing, it.flaws);
LAYOUT(embedded::Reply, it.incarnation, it.answers);

}  // namespace restante::codec

namespace restante::embedded {
namespace {

constexpr codec::Format protocol{"store socket", 2};
constexpr std::uint64_t max_frame_bytes = 1ULL << 30;

}  // namespace

template <class Message>
Result<void> send(wire::Connection& connection, const Message& message) {
  codec::Writer writer;
  writer.put(protocol.version);
  writer.put(message);
  return wire::send_frame(connection, std::move(writer).finish());
}

template <class Message>
Result<Message> receive(wire::Connection& connection) {
  const std::string frame = TRY(wire::receive_frame(connection, max_frame_bytes));
  codec::Reader reader(frame);
  if (frame.starts_with('\1'))
    return fail(Errc::unsupported, "a server of 0.1.0 has the store open; stop it first");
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
