#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/chunks/peers/commitment.h"
#include "core/chunks/peers/peer_list.h"
#include "core/chunks/peers/peer_status.h"

namespace restante::chunks::peers {

enum class Finding : std::uint8_t {
  broken_commitment,  // It lacks what it has signed for, or cannot show what that was.
  false_answer,       // A wrong proof, wrong bytes or a bad signature.
  failed_read,
  not_held,  // A chunk of its group, which it has not signed for.
};

// What this process has learnt of the other nodes. Nothing here suspends.
class Reputation : Pinned {
 public:
  Reputation(const Ports& ports, const PeerList& peer_list, const Options& options)
      : ports_(ports), peer_list_(peer_list), options_(options), entries_(peer_list.members().size()) {}

  // Takes the commitment that came from a peer, or records a finding and fails.
  Result<void> accept(std::size_t peer, const PublicKey& key, const Commitment& commitment);
  void record(std::size_t peer, Finding finding, std::string_view detail);
  void note_audit(std::size_t peer, bool is_complete) { entries_[peer].is_audited = is_complete; }
  void note_contact(std::size_t peer, const Result<void>& outcome);

  // It publishes a commitment, its last audit ran to the end, and it has failed none lately.
  bool is_witness(std::size_t peer) const;
  std::vector<PeerStatus> statuses() const;

 private:
  struct Entry {
    std::optional<PublicKey> key;
    Commitment commitment;
    bool is_audited = false;
    Instant distrusted_until = Instant::min();
    std::map<std::string, std::uint64_t> findings;
    std::string trouble;
  };

  Ports ports_;
  const PeerList& peer_list_;
  const Options& options_;
  std::vector<Entry> entries_;
};

}  // namespace restante::chunks::peers
