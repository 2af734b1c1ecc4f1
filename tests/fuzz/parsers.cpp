#include <algorithm>

#include "core/imap/fetch/structure.h"
#include "core/mime/addresses.h"
#include "core/mime/binary_encoder.h"
#include "core/mime/date.h"
#include "core/mime/subject.h"
#include "core/mime/summary.h"
#include "core/wire/imap_text.h"
#include "core/wire/proxy.h"
#include "io/ip_address.h"
#include "sim/process.h"
#include "sim/world.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

struct Reading {
  bool operator==(const Reading&) const = default;

  mime::Summary summary;
  std::string text;
  std::string encoded;
};

Reading read_in_pieces(std::string_view message, std::size_t piece_bytes) {
  Reading reading;
  mime::Summarizer summarizer;
  mime::BinaryEncoder encoder;
  mime::TextExtractor extractor(
      [&](const mime::Passage& it) { return !reading.text.append(it.text).append("|").empty(); }, true);
  mime::Parser parser(extractor);
  for (std::size_t at = 0; at < message.size(); at += piece_bytes) {
    const std::string_view piece = message.substr(at, piece_bytes);
    summarizer.feed(piece);
    parser.feed(piece);
    reading.encoded += encoder.encode(piece);
  }
  parser.finish();
  reading.encoded += encoder.finish();
  reading.summary = summarizer.finish();
  return reading;
}

bool is_in_order(const mime::Part& part, std::uint64_t end) {
  return part.header_offset <= part.body_offset && part.body_offset <= part.end && part.end <= end &&
         (part.kind != mime::Part::Kind::message || part.children.size() == 1) &&
         std::ranges::all_of(part.children, [&](const mime::Part& child) {
           return child.header_offset >= part.body_offset && is_in_order(child, part.end);
         });
}

class Recorded final : public Stream {
 public:
  explicit Recorded(std::string_view bytes) : rest_(bytes) {}

  Result<std::size_t> read(std::span<char> buffer, Instant /*deadline*/) override {
    if (rest_.empty()) return fail(Errc::closed);
    const std::size_t count = rest_.copy(buffer.data(), std::min(buffer.size(), 7UZ));
    rest_.remove_prefix(count);
    return count;
  }
  Result<void> write(std::string_view /*bytes*/, Instant /*deadline*/) override { return fail(Errc::closed); }
  const Endpoint& peer() const override { return peer_; }

 private:
  std::string_view rest_;
  Endpoint peer_;
};

}  // namespace

Result<void> mime(std::string_view input) {
  const Reading whole = read_in_pieces(input, input.size());
  const mime::Part& root = whole.summary.root;
  if (whole != read_in_pieces(input, 1 + input.size() % 13))
    return fail(Errc::corrupt, "the cut into pieces makes a difference");
  if (root.end != input.size() || !is_in_order(root, input.size()))
    return fail(Errc::corrupt, "a part is out of place");
  if (!wire::is_utf8(whole.text) || !wire::is_utf8(whole.summary.preview) ||
      !wire::is_utf8(mime::BaseSubject::of(root.value(mime::Field::subject)).text))
    return fail(Errc::corrupt, "text is not UTF-8");
  if (codec::decode<mime::Summary>(codec::encode(whole.summary)) != whole.summary)
    return fail(Errc::corrupt, "the summary does not come back");
  const imap::Describer describer{.is_extended = true};
  const auto check = [](std::string_view piece) {
    return piece.contains('\0') ? fail(Errc::corrupt, "a description holds NUL") : Result<void>();
  };
  TRY(describer.envelope(root, check));
  TRY(describer.body(root, check));
  mime::parse_date(root.value(mime::Field::date));
  mime::parse_message_ids(root.value(mime::Field::references));
  return {};
}

Result<void> proxy(std::string_view input) {
  return sim::World({}).run([&](sim::Process& /*self*/) -> Result<void> {
    Recorded stream(input);
    StreamReader reader(stream, 1s);
    const Result<wire::ProxyHeader> header = wire::read_proxy_header(reader);
    if (header && header->client && !IpAddress::parse(header->client->host))
      return fail(Errc::corrupt, "the client has no address");
    return {};
  });
}

}  // namespace restante::fuzz
