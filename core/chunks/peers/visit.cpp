#include "core/chunks/peers/visit.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/scheduler.h"

namespace restante::chunks::peers {
namespace {

using Call = Request::Call;

constexpr int samples = 3;  // Of each kind, in an audit.

}  // namespace

Result<Visit> Visit::pay(Self& self, std::size_t peer, const Pledge& pledge) {
  const Roster::Member& member = self.roster.members()[peer];
  auto stream = TRY(self.ports.network.connect(member.endpoint, deadline_in(self.options.patience)));
  Visit visit(self, peer,
              TRY(Link::open(std::move(stream), Link::Side::caller, self.credentials, self.ports.random,
                             self.options.patience)));
  // Or one node under two names would be two witnesses.
  if (const std::string& name = visit.link_->other().name; name != member.name)
    return fail(Errc::denied, fmt::format("it calls itself {:?}", name));

  Reply reply = TRY(visit.ask({.call = Call::exchange, .commitment = pledge.commitment}));
  TRY(self.ledger.accept(peer, visit.link_->other().key, reply.commitment));
  if (reply.received != pledge.commitment.root())
    return visit.accuse(Finding::false_answer, "its receipt for our commitment");
  visit.commitment_ = std::move(reply.commitment);
  visit.stamp_ = reply.stamp;
  visit.loss_stamp_ = reply.loss_stamp;
  return visit;
}

Result<void> Visit::check_terms() const {
  if (link_->other().terms == self_.roster.terms()) return {};
  return fail(Errc::conflict, "it has another list of nodes, group size or shedding switch");
}

Result<Reply> Visit::ask(const Request& request) {
  if (is_cancelled()) return fail(Errc::cancelled);
  TRY(link_->send(request));
  Reply reply = TRY(link_->receive<Reply>(self_.options.patience));
  if (reply.refusal)
    return fail(Errc::unavailable, fmt::format("it refuses: {:?}", reply.refusal->substr(0, 200)));
  return reply;
}

std::unexpected<Error> Visit::accuse(Finding finding, const std::string& detail) {
  self_.ledger.record(peer_, finding, detail);
  return fail(Errc::denied, "it failed a check of " + detail);
}

Result<void> Visit::audit(const Pledge& pledge) {
  Result<void> audited = take_samples(pledge);
  self_.ledger.note_audit(peer_, audited.has_value());
  return audited;
}

Result<void> Visit::take_samples(const Pledge& pledge) {
  TRY(check_terms());
  TRY(sample_commitment());
  Random& random = self_.ports.random;
  const auto& shards = pledge.commitment.shards;
  std::vector<Address> theirs_too;
  for (int i = 0; i < samples && !shards.empty(); ++i) {
    const auto shard = pledge.addresses.shard(
        std::next(shards.begin(), static_cast<int>(random.below(shards.size())))->first);
    const Address& address = random.pick(shard);
    if (self_.roster.is_in_group(peer_, address)) theirs_too.push_back(address);
  }
  TRY(challenge(theirs_too));
  return {};
}

Result<void> Visit::sample_commitment() {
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

Result<std::span<const Address>> Visit::open_shard(std::uint8_t shard) {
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

Result<void> Visit::judge_miss(const Address& address, Answer::Kind kind) {
  if (kind == Answer::Kind::held) return accuse(Finding::false_answer, "chunk " + address.hex());
  Finding finding = Finding::failed_read;
  if (kind == Answer::Kind::not_held) {
    const bool is_committed = commitment_.shards.contains(address.shard()) &&
                              std::ranges::binary_search(TRY(open_shard(address.shard())), address);
    if (!is_committed && !self_.roster.is_in_group(peer_, address)) return {};
    finding = is_committed ? Finding::broken_commitment : Finding::not_held;
  }
  self_.ledger.record(peer_, finding, "chunk " + address.hex());
  return {};
}

Result<Visit::Offer> Visit::offer(const std::optional<Address>& after) {
  Reply reply = TRY(ask({.call = Call::offer, .after = after}));
  if (reply.next && reply.next <= after) return accuse(Finding::false_answer, "the order of its offers");
  return Offer{std::move(reply.addresses), reply.next};
}

Result<std::vector<bool>> Visit::challenge(std::span<const Address> addresses) {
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

Result<std::vector<std::optional<std::string>>> Visit::fetch(std::span<const Address> addresses) {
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
