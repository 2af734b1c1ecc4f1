#include "core/chunks/peers/shed_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/task_group.h"

namespace restante::chunks::peers {
namespace {

constexpr std::size_t challenged_at_once = 16;

}  // namespace

Witnesses::Nearness ShedChecks::nearness_to(const Address& address) const {
  return {!self_.peer_list.is_in_group(self_.peer_list.self(), address), self_.peer_list.own().id ^ address};
}

// About two nodes of a group to a wave.
unsigned ShedChecks::wave() const {
  const auto waves = static_cast<unsigned>((self_.peer_list.group_size() + 1) / 2);
  return Address::hash(self_.peer_list.own().id.view()).shard() % waves;
}

Result<void> ShedChecks::narrow(std::span<const Address> left) {
  if (!self_.options.allows_shedding) return fail(Errc::denied, "chunks.peers.shedding is off");
  const auto own = std::ranges::count_if(
      left, [this](const Address& address) { return !nearness_to(address).is_outside_group; });
  if (own > 0) return fail(Errc::denied, fmt::format("this node is in the close group of {} of them", own));
  self_.commitments.narrow();
  return {};
}

Result<Instant> ShedChecks::clear(std::span<const Address> left) {
  TRY(narrow(left));
  const auto own = TRY(self_.commitments.current());
  std::vector<Proofs> all_proofs(self_.peer_list.members().size());
  self_.being_proved = left;
  in_parallel(all_proofs.size(), [&](std::size_t peer) {
    if (peer != self_.peer_list.self()) (void)hear(peer, *own, left, all_proofs[peer]);
  });
  self_.being_proved = {};

  // Proving much takes long, and a witness may have gone, restarted or lost a chunk meanwhile.
  const Instant expiry = deadline_in(4 * self_.options.patience);
  in_parallel(all_proofs.size(), [&](std::size_t peer) {
    Proofs& proofs = all_proofs[peer];
    if (peer != self_.peer_list.self() && (proofs.loss_stamp || is_neighbour(peer)))
      proofs.delivery = confirm(peer, *own, proofs);
  });
  TRY(weigh(left, all_proofs));
  return expiry;
}

Result<void> ShedChecks::hear(std::size_t peer, const OwnCommitment& own, std::span<const Address> left,
                              Proofs& proofs) {
  PeerSession session = TRY(PeerSession::pay(self_, peer, own));
  proofs.proved.resize(left.size());
  TRY(session.audit(own));
  for (std::size_t next = 0; next < left.size();) {
    std::vector<std::size_t> places;
    std::vector<Address> addresses;
    for (; next < left.size() && places.size() < challenged_at_once; ++next) {
      if (!self_.peer_list.is_in_group(peer, left[next])) continue;
      places.push_back(next);
      addresses.push_back(left[next]);
    }
    const std::vector<bool> proved = TRY(session.challenge(addresses));
    for (std::size_t i = 0; i < places.size(); ++i) proofs.proved[places[i]] = proved[i];
  }
  proofs.loss_stamp = session.loss_stamp();
  return {};
}

Result<void> ShedChecks::confirm(std::size_t peer, const OwnCommitment& own, Proofs& proofs) {
  const PeerSession session = TRY(PeerSession::pay(self_, peer, own));
  if (session.loss_stamp() != proofs.loss_stamp) proofs.loss_stamp.reset();
  return session.check_terms();
}

Result<void> ShedChecks::weigh(std::span<const Address> left, std::span<const Proofs> all_proofs) const {
  const PeerList& peer_list = self_.peer_list;
  std::vector<std::size_t> witnesses(left.size());
  for (std::size_t peer = 0; peer < all_proofs.size(); ++peer) {
    const Proofs& proofs = all_proofs[peer];
    if (peer == peer_list.self()) continue;
    if (!proofs.delivery && is_neighbour(peer)) {
      return fail(Errc::unavailable,
                  fmt::format("the neighbour {} has not confirmed the narrowed commitment: {}",
                              peer_list.members()[peer].name, proofs.delivery.error().message));
    }
    if (!proofs.delivery || !proofs.loss_stamp || !self_.reputation.is_witness(peer)) continue;
    for (std::size_t i = 0; i < left.size(); ++i) witnesses[i] += proofs.proved[i] ? 1 : 0;
  }
  const std::size_t needed = std::max<std::size_t>(peer_list.group_size() - 1, 1);
  const auto unproved = std::ranges::count_if(witnesses, [&](std::size_t count) { return count < needed; });
  if (unproved == 0) return {};
  return fail(Errc::unavailable,
              fmt::format("{} of them are proved by fewer than {} witnesses", unproved, needed));
}

}  // namespace restante::chunks::peers
