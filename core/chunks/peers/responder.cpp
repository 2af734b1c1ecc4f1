#include "core/chunks/peers/responder.h"

#include <algorithm>

#include "io/scheduler.h"

namespace restante::chunks::peers {
namespace {

constexpr std::size_t chunks_per_offer = 4096;

class Responder {
 public:
  Responder(NodeState& self, std::size_t caller, const PublicKey& key)
      : self_(self), caller_(caller), key_(key) {}

  Result<Reply> answer(const Request& request) {
    if (request.call == Request::Call::exchange) return exchange(request.commitment);
    if (!own_ || request.addresses.size() > max_asked) return fail(Errc::invalid, "a bad request");
    switch (request.call) {
      case Request::Call::open_shard: {
        const std::span<const Address> shard = own_->addresses.shard(request.shard);
        return Reply{.addresses = {shard.begin(), shard.end()}};
      }
      case Request::Call::offer:
        return offer(request.after);
      case Request::Call::challenge:
        return challenge(request);
      case Request::Call::fetch:
        return fetch(request.addresses);
      default:
        return fail(Errc::unsupported, "this node does not know the call");
    }
  }

 private:
  Result<Reply> exchange(const Commitment& theirs) {
    // No finding: a caller's name is only its own claim. Each audit begins with the commitment of its moment.
    if (!theirs.is_signed_by(key_)) return fail(Errc::denied, "the commitment is not signed by its sender");
    own_ = TRY(self_.commitments.current());
    return Reply{.commitment = own_->commitment,
                 .received = theirs.root(),
                 .stamp = self_.incarnation + self_.store.changes(),
                 .loss_stamp = self_.incarnation + self_.store.losses()};
  }

  // Of all that it serves, not only what it commits to: the rest is just what its group has to take over.
  Result<Reply> offer(const std::optional<Address>& after) {
    const std::vector<Address> page = TRY(self_.store.page(after, chunks_per_offer));
    Reply reply;
    for (const Address& address : page) {
      if (self_.peer_list.is_in_group(caller_, address) && TRY(self_.store.holds(address)))
        reply.addresses.push_back(address);
    }
    if (page.size() == chunks_per_offer) reply.next = page.back();
    return reply;
  }

  Result<Reply> challenge(const Request& request) {
    Reply reply;
    for (const Address& address : request.addresses) {
      Answer answer = TRY(look_up(address));
      if (answer.kind == Answer::Kind::held)
        answer.proof = proof_of(request.nonce, self_.peer_list.own().name, std::exchange(answer.bytes, {}));
      reply.answers.push_back(std::move(answer));
    }
    return reply;
  }

  Result<Reply> fetch(std::span<const Address> addresses) {
    Reply reply;
    std::size_t bytes = 0;
    for (const Address& address : addresses) {
      if (std::ranges::binary_search(self_.being_proved, address)) return fail(Errc::busy, "ask again later");
      bytes += reply.answers.emplace_back(TRY(look_up(address))).bytes.size();
      if (bytes >= max_chunk_bytes) break;
    }
    return reply;
  }

  // A file that a put has named but not yet synced is not held.
  Result<Answer> look_up(const Address& address) {
    if (!TRY(self_.store.holds(address))) return Answer{};
    Content content = std::move(self_.store.get({&address, 1}).front());
    if (content) return Answer{.kind = Answer::Kind::held, .bytes = std::move(*content)};
    return Answer{.kind = verdict_of(content) == Verdict::absent ? Answer::Kind::not_held
                                                                 : Answer::Kind::read_failed};
  }

  NodeState& self_;
  std::size_t caller_;
  PublicKey key_;
  std::shared_ptr<const OwnCommitment> own_;
};

}  // namespace

Result<void> respond(NodeState& self, std::unique_ptr<Stream> stream) {
  const auto link = TRY(Link::open(std::move(stream), Link::Side::answerer, self.credentials,
                                   self.ports.random, self.options.patience));
  const auto& members = self.peer_list.members();
  const auto caller = static_cast<std::size_t>(
      std::ranges::find(members, link->other().name, &PeerList::Member::name) - members.begin());
  if (caller == members.size() || caller == self.peer_list.self()) return fail(Errc::denied);

  Responder responder(self, caller, link->other().key);
  while (!is_cancelled()) {
    // Between two requests a caller reads and writes its own disk.
    Result<Reply> reply = responder.answer(TRY(link->receive<Request>(10 * self.options.patience)));
    TRY(link->send(reply ? std::move(*reply) : Reply{.refusal = reply.error().message}));
  }
  return {};
}

}  // namespace restante::chunks::peers
