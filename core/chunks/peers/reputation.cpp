#include "core/chunks/peers/reputation.h"

#include "faults/faults.h"

namespace restante::chunks::peers {
namespace {

constexpr std::array finding_names = {"broken_commitment", "false_answer", "failed_read", "not_held"};

}  // namespace

Result<void> Reputation::accept(std::size_t peer, const PublicKey& key, const Commitment& commitment) {
  Entry& entry = entries_[peer];
  const bool is_known = entry.key == key && entry.commitment.signature == commitment.signature &&
                        entry.commitment.root() == commitment.root();
  if (is_known) return {};
  const std::string& name = peer_list_.members()[peer].name;
  if (commitment.node != name || !commitment.is_signed_by(key)) {
    record(peer, Finding::false_answer, "the signature of its commitment");
    return fail(Errc::denied, "its commitment is not signed by it");
  }
  if (entry.key && entry.key != key) {
    // Its disk is a new one, so whatever it has proved is void.
    entry.is_audited = false;
    ports_.log.warn("chunk_peer_has_new_key", {{"peer", name}});
  }
  entry.key = key;
  entry.commitment = commitment;
  return {};
}

void Reputation::record(std::size_t peer, Finding finding, std::string_view detail) {
  Entry& entry = entries_[peer];
  const std::string name = finding_names.at(std::to_underlying(finding));
  const bool is_penalised = finding != Finding::not_held || !options_.allows_shedding;
  const Instant now = ports_.clock.now();
  if (entry.findings[name]++ == 0 || (is_penalised && now >= entry.distrusted_until)) {
    ports_.log.warn("chunk_audit_failed", {{"peer", peer_list_.members()[peer].name},
                                           {"finding", name},
                                           {"detail", detail},
                                           {"commitment", entry.commitment.root().hex()},
                                           {"penalised", is_penalised ? "yes" : "no"}});
  }
  if (!is_penalised) return;
  faults::probe<"chunks.distrust_peer">();
  entry.distrusted_until = now + options_.distrust;
}

void Reputation::note_contact(std::size_t peer, const Result<void>& outcome) {
  std::string& trouble = entries_[peer].trouble;
  if (!outcome && trouble.empty())
    ports_.log.warn("chunk_peer_trouble",
                    {{"peer", peer_list_.members()[peer].name}, {"error", outcome.error().message}});
  trouble = outcome ? "" : outcome.error().message;
}

bool Reputation::is_witness(std::size_t peer) const {
  const Entry& entry = entries_[peer];
  return entry.key && entry.is_audited && ports_.clock.now() >= entry.distrusted_until;
}

std::vector<PeerStatus> Reputation::statuses() const {
  std::vector<PeerStatus> statuses;
  for (std::size_t peer = 0; peer < entries_.size(); ++peer) {
    if (peer == peer_list_.self()) continue;
    const Entry& entry = entries_[peer];
    statuses.push_back({peer_list_.members()[peer].name, is_witness(peer), entry.commitment.count,
                        entry.findings, entry.trouble});
  }
  return statuses;
}

}  // namespace restante::chunks::peers
