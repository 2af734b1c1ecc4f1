#include "core/chunks/peers/replicator.h"

#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::chunks::peers {

void Replicator::keep_visiting(std::size_t peer) {
  std::optional<Stamps> in_step;
  const Duration round = self_.options.round;
  // A peer that is only a moment late in starting is not left for a whole round.
  for (Duration retry = std::min<Duration>(round, 250ms);;) {
    const Result<void> visited = session(peer, in_step);
    if (is_cancelled()) return;
    self_.reputation.note_contact(peer, visited);
    retry = visited ? round : std::min(2 * retry, round);
    if (!sleep_for(self_.ports.random.between(retry / 2, retry))) return;
  }
}

Result<void> Replicator::session(std::size_t peer, std::optional<Stamps>& in_step) {
  const auto own = TRY(self_.commitments.current());
  PeerSession session = TRY(PeerSession::pay(self_, peer, *own));
  const Stamps stamps{session.stamp(), self_.store.losses()};
  // Chunks check themselves, so they are welcome from a peer that is no witness, too.
  const Result<void> audited = session.audit(*own);
  TRY(tolerate(Errc::conflict, audited));
  if (in_step == stamps) return audited;

  const std::vector<Address> damaged = TRY(self_.store.damaged());
  bool has_all = TRY(fetch(session, damaged, 0));
  PeerSession::Offer offer;
  do {
    offer = TRY(session.offer(offer.next));
    std::erase_if(offer.addresses, [this](const Address& address) {
      return !self_.peer_list.is_in_group(self_.peer_list.self(), address);
    });
    has_all = TRY(fetch(session, offer.addresses, self_.room_set_aside)) && has_all;
  } while (offer.next);
  if (has_all) in_step = stamps;
  return audited;
}

Result<bool> Replicator::fetch(PeerSession& session, std::span<const Address> wanted,
                               std::uint64_t headroom) {
  bool has_all = true;
  std::vector<Address> asked;
  while (!wanted.empty() || !asked.empty()) {
    const Mutex::Lock lock(fetching_);
    std::erase_if(asked, [this](const Address& address) { return self_.store.holds(address) == true; });
    for (; !wanted.empty() && asked.size() < max_asked; wanted = wanted.subspan(1)) {
      if (!TRY(self_.store.holds(wanted.front()))) asked.push_back(wanted.front());
    }
    if (asked.empty()) continue;

    const auto contents = TRY(session.fetch(asked));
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
  const auto own = self_.commitments.current();
  for (const bool in_group : {true, false}) {
    for (std::size_t peer = 0; own && peer < self_.peer_list.members().size(); ++peer) {
      if (peer == self_.peer_list.self() || self_.peer_list.is_in_group(peer, address) != in_group) continue;
      Result<PeerSession> session = PeerSession::pay(self_, peer, **own);
      if (session && fetch(*session, {&address, 1}, 0) == true) return;
    }
  }
}

}  // namespace restante::chunks::peers
