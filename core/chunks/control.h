#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/chunks/peers/peer_status.h"
#include "core/chunks/progress.h"
#include "core/chunks/shards.h"
#include "core/codec/record.h"

// What an operator can ask of a chunk store, in the same process or through ROOT/chunks.socket.
namespace restante::chunks {

struct Command {
  static constexpr codec::Format format{"chunk command", 1};
  static auto fields(auto& self) {
    return std::tie(self.verb, self.bytes, self.address, self.bytes_per_second);
  }
  enum class Verb : std::uint8_t { put, get, remove, list, verify, status, hurry, progress };

  Verb verb = Verb::status;
  std::string bytes;
  std::optional<Address> address;  // `list` and `verify` take a page of the chunks that follow it.
  std::uint64_t bytes_per_second = 0;
};

struct Status {
  static auto fields(auto& self) {
    return std::tie(self.engine, self.chunks, self.in_files, self.only_in_lmdb, self.lmdb_bytes,
                    self.free_bytes, self.space_to_add, self.damaged, self.unusable, self.refused,
                    self.warnings, self.lmdb_error, self.peers);
  }

  std::string engine;  // "files", "lmdb", or "both" during a migration.
  std::uint64_t chunks = 0;
  std::uint64_t in_files = 0;
  std::uint64_t only_in_lmdb = 0;
  std::uint64_t lmdb_bytes = 0;
  std::uint64_t free_bytes = 0;
  std::uint64_t space_to_add = 0;
  Refusals damaged;
  Refusals unusable;
  Refusals refused;
  std::vector<std::string> warnings;
  std::optional<Error> lmdb_error;  // With it, the counts are those of the files alone.
  std::vector<peers::PeerStatus> peers;
};

struct Flaw {
  static auto fields(auto& self) { return std::tie(self.address, self.detail, self.is_repaired); }

  Address address;
  std::string detail;
  bool is_repaired = false;
};

struct Outcome {
  static constexpr codec::Format format{"chunk command's outcome", 1};
  static auto fields(auto& self) {
    return std::tie(self.error, self.bytes, self.addresses, self.flaws, self.status, self.progress);
  }

  std::optional<Error> error;
  std::string bytes;
  std::vector<Address> addresses;  // None after the last page.
  std::vector<Flaw> flaws;
  Status status;
  Progress progress;
};

using Control = std::function<Result<Outcome>(const Command&)>;

// Hurries the migration, and calls `show` until no environment is left or something stands in the way.
Result<Progress> migrate_now(const Control& control, std::uint64_t bytes_per_second,
                             const std::function<void(const Progress&)>& show);

}  // namespace restante::chunks
