#include "core/chunks/peers/replicator.h"

#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::chunks::peers {

void Replicator::keep_visiting(std::size_t peer) {
  std::optional<Stamps> in_step;
  const Duration round = self_.options.round;
  // A peer that is only a moment late in starting is not left for a whole round.
  for (Duration retry = std::min<Duration>(round, 250ms);;) {
    const Result<void> visited = visit(peer, in_step);
    if (is_cancelled()) return;
    self_.ledger.note_contact(peer, visited);
    retry = visited ? round : std::min(2 * retry, round);
    if (!sleep_for(self_.ports.random.between(retry / 2, retry))) return;
  }
}

Result<void> Replicator::visit(std::size_t peer, std::optional<Stamps>& in_step) {
  const auto pledge = TRY(self_.pledger.current());
  Visit visit = TRY(Visit::pay(self_, peer, *pledge));
  const Stamps stamps{visit.stamp(), self_.store.losses()};
  // Chunks check themselves, so they are welcome from a peer that is no witness, too.
  const Result<void> audited = visit.audit(*pledge);
  TRY(tolerate(Errc::conflict, audited));
  if (in_step == stamps) return audited;

  const std::vector<Address> damaged = TRY(self_.store.damaged());
  bool has_all = TRY(fetch(visit, damaged, 0));
  Visit::Offer offer;
  do {
    offer = TRY(visit.offer(offer.next));
    std::erase_if(offer.addresses, [this](const Address& address) {
      return !self_.roster.is_in_group(self_.roster.self(), address);
    });
    has_all = TRY(fetch(visit, offer.addresses, self_.room_set_aside)) && has_all;
  } while (offer.next);
  if (has_all) in_step = stamps;
  return audited;
}

Result<bool> Replicator::fetch(Visit& visit, std::span<const Address> wanted, std::uint64_t headroom) {
  bool has_all = true;
  std::vector<Address> asked;
  while (!wanted.empty() || !asked.empty()) {
    const Mutex::Lock lock(fetching_);
    std::erase_if(asked, [this](const Address& address) { return self_.store.holds(address) == true; });
    for (; !wanted.empty() && asked.size() < max_asked; wanted = wanted.subspan(1)) {
      if (!TRY(self_.store.holds(wanted.front()))) asked.push_back(wanted.front());
    }
    if (asked.empty()) continue;

    const auto contents = TRY(visit.fetch(asked));
    std::vector<Chunk> chunks;
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (const auto& content = contents[i]) chunks.push_back({asked[i], *content});
    }
    has_all = has_all && chunks.size() == contents.size();
    if (!chunks.empty()) faults::probe<"chunks.fetch_from_peer">();
    TRY(self_.store.put(chunks, headroom));
    asked.erase(asked.begin(), asked.begin() + std::ssize(contents));
  }
  return has_all;
}

void Replicator::repair(const Address& address) {
  const auto pledge = self_.pledger.current();
  for (const bool in_group : {true, false}) {
    for (std::size_t peer = 0; pledge && peer < self_.roster.members().size(); ++peer) {
      if (peer == self_.roster.self() || self_.roster.is_in_group(peer, address) != in_group) continue;
      Result<Visit> visit = Visit::pay(self_, peer, **pledge);
      if (visit && fetch(*visit, {&address, 1}, 0) == true) return;
    }
  }
}

}  // namespace restante::chunks::peers
