#include "core/chunks/peers/peer_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/scheduler.h"

namespace restante::chunks::peers {
namespace {

using Call = Request::Call;

constexpr int samples = 3;  // Of each kind, in an audit.

}  // namespace

Result<PeerSession> PeerSession::pay(NodeState& self, std::size_t peer, const OwnCommitment& own) {
  const PeerList::Member& member = self.peer_list.members()[peer];
  auto stream = TRY(self.ports.network.connect(member.endpoint, deadline_in(self.options.patience)));
  PeerSession session(self, peer,
                      TRY(Link::open(std::move(stream), Link::Side::caller, self.credentials,
                                     self.ports.random, self.options.patience)));
  // Or one node under two names would be two witnesses.
  if (const std::string& name = session.link_->other().name; name != member.name)
    return fail(Errc::denied, fmt::format("it calls itself {:?}", name));

  Reply reply = TRY(session.ask({.call = Call::exchange, .commitment = own.commitment}));
  TRY(self.reputation.accept(peer, session.link_->other().key, reply.commitment));
  if (reply.received != own.commitment.root())
    return session.accuse(Finding::false_answer, "its receipt for our commitment");
  session.commitment_ = std::move(reply.commitment);
  session.stamp_ = reply.stamp;
  session.loss_stamp_ = reply.loss_stamp;
  return session;
}

Result<void> PeerSession::check_terms() const {
  if (link_->other().terms == self_.peer_list.terms()) return {};
  return fail(Errc::conflict, "it has another list of nodes, group size or shedding switch");
}

Result<Reply> PeerSession::ask(const Request& request) {
  if (is_cancelled()) return fail(Errc::cancelled);
  TRY(link_->send(request));
  Reply reply = TRY(link_->receive<Reply>(self_.options.patience));
  if (reply.refusal)
    return fail(Errc::unavailable, fmt::format("it refuses: {:?}", reply.refusal->substr(0, 200)));
  return reply;
}

std::unexpected<Error> PeerSession::accuse(Finding finding, const std::string& detail) {
  self_.reputation.record(peer_, finding, detail);
  return fail(Errc::denied, "it failed a check of " + detail);
}

Result<void> PeerSession::audit(const OwnCommitment& own) {
  Result<void> audited = take_samples(own);
  self_.reputation.note_audit(peer_, audited.has_value());
  return audited;
}

Result<void> PeerSession::take_samples(const OwnCommitment& own) {
  TRY(check_terms());
  TRY(sample_commitment());
  Random& random = self_.ports.random;
  const auto& shards = own.commitment.shards;
  std::vector<Address> theirs_too;
  for (int i = 0; i < samples && !shards.empty(); ++i) {
    const auto shard =
        own.addresses.shard(std::next(shards.begin(), static_cast<int>(random.below(shards.size())))->first);
    const Address& address = random.pick(shard);
    if (self_.peer_list.is_in_group(peer_, address)) theirs_too.push_back(address);
  }
  TRY(challenge(theirs_too));
  return {};
}

Result<void> PeerSession::sample_commitment() {
  Random& random = self_.ports.random;
  const auto& shards = commitment_.shards;
  for (int i = 0; i < samples && !shards.empty(); ++i) {
    const auto named =
        TRY(open_shard(std::next(shards.begin(), static_cast<int>(random.below(shards.size())))->first));
    const std::span<const Address> one = named.subspan(random.below(named.size()), 1);
    if (TRY(self_.store.holds(one.front()))) {
      TRY(challenge(one));
    } else {
      TRY(fetch(one));
    }
  }
  return {};
}

Result<std::span<const Address>> PeerSession::open_shard(std::uint8_t shard) {
  if (!opened_.contains(shard)) {
    std::vector<Address> named = TRY(ask({.call = Call::open_shard, .shard = shard})).addresses;
    const auto is_astray = [&](const Address& address) { return address.shard() != shard; };
    if (!commitment_.names(shard, named) || !std::ranges::is_sorted(named) ||
        std::ranges::any_of(named, is_astray))
      return accuse(Finding::broken_commitment, fmt::format("the list of its shard {:02x}", shard));
    opened_[shard] = std::move(named);
  }
  return opened_.at(shard);
}

Result<void> PeerSession::judge_miss(const Address& address, Answer::Kind kind) {
  if (kind == Answer::Kind::held) return accuse(Finding::false_answer, "chunk " + address.hex());
  Finding finding = Finding::failed_read;
  if (kind == Answer::Kind::not_held) {
    const bool is_committed = commitment_.shards.contains(address.shard()) &&
                              std::ranges::binary_search(TRY(open_shard(address.shard())), address);
    if (!is_committed && !self_.peer_list.is_in_group(peer_, address)) return {};
    finding = is_committed ? Finding::broken_commitment : Finding::not_held;
  }
  self_.reputation.record(peer_, finding, "chunk " + address.hex());
  return {};
}

Result<PeerSession::Offer> PeerSession::offer(const std::optional<Address>& after) {
  Reply reply = TRY(ask({.call = Call::offer, .after = after}));
  if (reply.next && reply.next <= after) return accuse(Finding::false_answer, "the order of its offers");
  return Offer{std::move(reply.addresses), reply.next};
}

Result<std::vector<bool>> PeerSession::challenge(std::span<const Address> addresses) {
  std::vector<bool> proved(addresses.size());
  if (addresses.empty()) return proved;
  const Address nonce = Address::hash(self_.ports.random.bytes(sizeof(Address)));
  const Reply reply =
      TRY(ask({.call = Call::challenge, .nonce = nonce, .addresses = {addresses.begin(), addresses.end()}}));
  if (reply.answers.size() != addresses.size())
    return accuse(Finding::false_answer, "the number of its proofs");
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const Answer& answer = reply.answers[i];
    if (answer.kind == Answer::Kind::held) {
      const Content own = std::move(self_.store.get(addresses.subspan(i, 1)).front());
      if (!own) continue;
      proved[i] = answer.proof == proof_of(nonce, commitment_.node, *own);
    }
    if (!proved[i]) TRY(judge_miss(addresses[i], answer.kind));
  }
  return proved;
}

Result<std::vector<std::optional<std::string>>> PeerSession::fetch(std::span<const Address> addresses) {
  Reply reply = TRY(ask({.call = Call::fetch, .addresses = {addresses.begin(), addresses.end()}}));
  if (reply.answers.empty() || reply.answers.size() > addresses.size())
    return accuse(Finding::false_answer, "the number of its chunks");
  std::vector<std::optional<std::string>> contents(reply.answers.size());
  for (std::size_t i = 0; i < contents.size(); ++i) {
    Answer& answer = reply.answers[i];
    if (answer.kind == Answer::Kind::held && answer.bytes.size() <= max_chunk_bytes &&
        Address::of(answer.bytes) == addresses[i]) {
      contents[i] = std::move(answer.bytes);
    } else {
      TRY(judge_miss(addresses[i], answer.kind));
    }
  }
  return contents;
}

}  // namespace restante::chunks::peers
