#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/chunks/peers/node_state.h"

namespace restante::chunks::peers {

// One connection to a peer, which has received a commitment of ours and shown its own. Every answer is
// checked, and what is wrong with it goes into the reputation. A peer that does not answer is no finding.
class PeerSession {
 public:
  static Result<PeerSession> pay(NodeState& self, std::size_t peer, const OwnCommitment& own);

  std::uint64_t loss_stamp() const { return loss_stamp_; }
  std::uint64_t stamp() const { return stamp_; }
  // A node with another list or switch has other groups in mind, and may be about to shed the same chunk.
  Result<void> check_terms() const;

  // Samples what the peer has committed to, and what we hold of its groups.
  Result<void> audit(const OwnCommitment& own);

  struct Offer {
    std::vector<Address> addresses;
    std::optional<Address> next;
  };
  Result<Offer> offer(const std::optional<Address>& after);

  // Both take up to `max_asked` addresses. A chunk that we cannot read ourselves is not proved.
  Result<std::vector<bool>> challenge(std::span<const Address> addresses);
  // The first few of them, each sound or else nothing.
  Result<std::vector<std::optional<std::string>>> fetch(std::span<const Address> addresses);

 private:
  PeerSession(NodeState& self, std::size_t peer, std::unique_ptr<Link> link)
      : self_(self), peer_(peer), link_(std::move(link)) {}

  Result<Reply> ask(const Request& request);
  Result<void> take_samples(const OwnCommitment& own);
  Result<void> sample_commitment();
  Result<std::span<const Address>> open_shard(std::uint8_t shard);
  Result<void> judge_miss(const Address& address, Answer::Kind kind);
  std::unexpected<Error> accuse(Finding finding, const std::string& detail);

  NodeState& self_;
  std::size_t peer_;
  std::unique_ptr<Link> link_;
  Commitment commitment_;
  std::uint64_t stamp_ = 0;
  std::uint64_t loss_stamp_ = 0;
  std::map<std::uint8_t, std::vector<Address>> opened_;
};

}  // namespace restante::chunks::peers
