#include "core/chunks/peers/gates.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/task_group.h"

namespace restante::chunks::peers {
namespace {

constexpr std::size_t challenged_at_once = 16;

}  // namespace

Witnesses::Nearness Gates::nearness_to(const Address& address) const {
  return {!self_.roster.is_in_group(self_.roster.self(), address), self_.roster.own().id ^ address};
}

// About two nodes of a group to a wave.
unsigned Gates::wave() const {
  const auto waves = static_cast<unsigned>((self_.roster.group_size() + 1) / 2);
  return Address::hash(self_.roster.own().id.view()).shard() % waves;
}

Result<void> Gates::narrow(std::span<const Address> left) {
  if (!self_.options.allows_shedding) return fail(Errc::denied, "chunks.peers.shedding is off");
  const auto own = std::ranges::count_if(
      left, [this](const Address& address) { return !nearness_to(address).is_outside_group; });
  if (own > 0) return fail(Errc::denied, fmt::format("this node is in the close group of {} of them", own));
  self_.pledger.narrow();
  return {};
}

Result<Instant> Gates::clear(std::span<const Address> left) {
  TRY(narrow(left));
  const auto pledge = TRY(self_.pledger.current());
  std::vector<Testimony> testimonies(self_.roster.members().size());
  self_.being_proved = left;
  in_parallel(testimonies.size(), [&](std::size_t peer) {
    if (peer != self_.roster.self()) (void)hear(peer, *pledge, left, testimonies[peer]);
  });
  self_.being_proved = {};

  // Proving much takes long, and a witness may have gone, restarted or lost a chunk meanwhile.
  const Instant expiry = deadline_in(4 * self_.options.patience);
  in_parallel(testimonies.size(), [&](std::size_t peer) {
    Testimony& testimony = testimonies[peer];
    if (peer != self_.roster.self() && (testimony.loss_stamp || is_neighbour(peer)))
      testimony.delivery = confirm(peer, *pledge, testimony);
  });
  TRY(weigh(left, testimonies));
  return expiry;
}

Result<void> Gates::hear(std::size_t peer, const Pledge& pledge, std::span<const Address> left,
                         Testimony& testimony) {
  Visit visit = TRY(Visit::pay(self_, peer, pledge));
  testimony.proved.resize(left.size());
  TRY(visit.audit(pledge));
  for (std::size_t next = 0; next < left.size();) {
    std::vector<std::size_t> places;
    std::vector<Address> addresses;
    for (; next < left.size() && places.size() < challenged_at_once; ++next) {
      if (!self_.roster.is_in_group(peer, left[next])) continue;
      places.push_back(next);
      addresses.push_back(left[next]);
    }
    const std::vector<bool> proved = TRY(visit.challenge(addresses));
    for (std::size_t i = 0; i < places.size(); ++i) testimony.proved[places[i]] = proved[i];
  }
  testimony.loss_stamp = visit.loss_stamp();
  return {};
}

Result<void> Gates::confirm(std::size_t peer, const Pledge& pledge, Testimony& testimony) {
  const Visit visit = TRY(Visit::pay(self_, peer, pledge));
  if (visit.loss_stamp() != testimony.loss_stamp) testimony.loss_stamp.reset();
  return visit.check_terms();
}

Result<void> Gates::weigh(std::span<const Address> left, std::span<const Testimony> testimonies) const {
  const Roster& roster = self_.roster;
  std::vector<std::size_t> proofs(left.size());
  for (std::size_t peer = 0; peer < testimonies.size(); ++peer) {
    const Testimony& testimony = testimonies[peer];
    if (peer == roster.self()) continue;
    if (!testimony.delivery && is_neighbour(peer)) {
      return fail(Errc::unavailable,
                  fmt::format("the neighbour {} has not confirmed the narrowed commitment: {}",
                              roster.members()[peer].name, testimony.delivery.error().message));
    }
    if (!testimony.delivery || !testimony.loss_stamp || !self_.ledger.is_witness(peer)) continue;
    for (std::size_t i = 0; i < left.size(); ++i) proofs[i] += testimony.proved[i] ? 1 : 0;
  }
  const std::size_t needed = std::max<std::size_t>(roster.group_size() - 1, 1);
  const auto unproved = std::ranges::count_if(proofs, [&](std::size_t count) { return count < needed; });
  if (unproved == 0) return {};
  return fail(Errc::unavailable,
              fmt::format("{} of them are proved by fewer than {} witnesses", unproved, needed));
}

}  // namespace restante::chunks::peers
