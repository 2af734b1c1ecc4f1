#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "core/chunks/chunk_store.h"
#include "core/chunks/peers/keys.h"

namespace restante::chunks::peers {

// "This node holds these chunks", as a hash of the addresses of each shard.
struct Commitment {
  static auto fields(auto& self) { return std::tie(self.node, self.count, self.shards, self.signature); }
  static Commitment to(const AddressSet& addresses, std::string node, const SigningKey& key);

  Address root() const;
  bool is_signed_by(const PublicKey& key) const;
  // Whether `addresses` are exactly what it names for that shard.
  bool names(std::uint8_t shard, std::span<const Address> addresses) const;

  std::string node;
  std::uint64_t count = 0;
  std::map<std::uint8_t, Address> shards;  // But for the empty ones.
  Signature signature{};
};

// A commitment of this node, with what it takes to answer for it.
struct OwnCommitment {
  Commitment commitment;
  AddressSet addresses;
};

// Keeps this node's own commitment in step with its store. Whoever shows one to a peer holds on to that one,
// so an answer is never credited to a commitment that the peer has not seen.
class CommitmentUpdater : Pinned {
 public:
  CommitmentUpdater(Clock& clock, ChunkStore& store, std::string node, const SigningKey& key, Duration round)
      : clock_(clock), store_(store), node_(std::move(node)), key_(key), round_(round) {}

  // Takes up a loss at once, and new chunks once in a round.
  Result<std::shared_ptr<const OwnCommitment>> current();
  void narrow() { only_files_ = true; }

 private:
  Result<AddressSet> collect(bool only_files);

  Clock& clock_;
  ChunkStore& store_;
  std::string node_;
  const SigningKey& key_;
  Duration round_;
  bool only_files_ = false;

  Mutex rotating_;
  std::shared_ptr<const OwnCommitment> own_;
  struct {
    Instant time;
    std::uint64_t changes = 0;
    std::uint64_t losses = 0;
    bool only_files = false;
  } made_;
};

}  // namespace restante::chunks::peers
