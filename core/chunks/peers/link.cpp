#include "core/chunks/peers/link.h"

#include <openssl/crypto.h>

#include "core/wire/frame.h"
#include "io/scheduler.h"

namespace restante::chunks::peers {
namespace {

constexpr std::size_t nonce_bytes = 32;
constexpr std::uint64_t max_stranger_bytes = 1024;

}  // namespace

Link::Link(std::unique_ptr<Stream> stream, Side side, Duration patience)
    : connection_(std::move(stream), patience), side_(side) {}

Result<std::unique_ptr<Link>> Link::open(std::unique_ptr<Stream> stream, Side side, const Credentials& own,
                                         Random& random, Duration patience) {
  auto link = std::make_unique<Link>(std::move(stream), side, patience);
  link->connection_.set_deadline(deadline_in(patience));
  const std::string ours = random.bytes(nonce_bytes);
  TRY(wire::send_frame(link->connection_, ours));
  const std::string theirs = TRY(wire::receive_frame(link->connection_, nonce_bytes));
  if (theirs.size() != nonce_bytes) return fail(Errc::invalid, "a bad frame");
  link->session_key_ = Address::keyed(own.shared_key, {side == Side::caller ? ours + theirs : theirs + ours});

  TRY(link->send(own.introduction));
  link->other_ = TRY(codec::decode<Introduction>(TRY(link->receive_sealed(max_stranger_bytes, patience))));
  return link;
}

Address Link::seal(Side sender, std::uint64_t number, std::string_view bytes) const {
  return Address::keyed(session_key_, {sender == Side::caller ? ">" : "<", codec::sortable(number), bytes});
}

Result<void> Link::send_sealed(std::string bytes) {
  bytes += seal(side_, ++sent_, bytes).view();
  return wire::send_frame(connection_, bytes);
}

Result<std::string> Link::receive_sealed(std::uint64_t limit, Duration patience) {
  connection_.set_patience(patience);
  connection_.set_deadline(deadline_in(patience));
  std::string bytes = TRY(wire::receive_frame(connection_, limit));
  if (bytes.size() < sizeof(Address)) return fail(Errc::invalid, "a bad frame");
  const std::size_t length = bytes.size() - sizeof(Address);
  const Address expected = seal(side_ == Side::caller ? Side::answerer : Side::caller, ++received_,
                                std::string_view(bytes).substr(0, length));
  if (CRYPTO_memcmp(&bytes[length], expected.bytes.data(), sizeof(Address)) != 0)
    return fail(Errc::denied, "it has another shared key, or its bytes were changed on the way");
  bytes.resize(length);
  return bytes;
}

}  // namespace restante::chunks::peers
