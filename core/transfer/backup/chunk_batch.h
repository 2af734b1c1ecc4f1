#pragma once

#include <set>

#include "core/transfer/backup/pack_file.h"

namespace restante::transfer {

// The chunks of the next pack, each once, in the order in which they came.
class ChunkBatch {
 public:
  static constexpr std::size_t full_bytes = 4UZ << 20;

  void add(const chunks::Address& address, std::string bytes) {
    if (!addresses_.insert(address).second) return;
    bytes_ += bytes.size();
    chunks_.emplace_back(address, std::move(bytes));
  }

  bool is_full() const { return bytes_ >= full_bytes || chunks_.size() >= most_chunks_in_pack; }

  std::vector<chunks::Chunk> chunks() const {
    std::vector<chunks::Chunk> views;
    views.reserve(chunks_.size());
    for (const auto& [address, bytes] : chunks_) views.push_back({address, bytes});
    return views;
  }

 private:
  std::vector<std::pair<chunks::Address, std::string>> chunks_;
  std::set<chunks::Address> addresses_;
  std::size_t bytes_ = 0;
};

}  // namespace restante::transfer
