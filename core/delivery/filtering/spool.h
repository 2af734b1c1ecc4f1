#pragma once

#include "core/sieve/message.h"
#include "core/transfer/scratch.h"

namespace restante::delivery {

// An arriving message, for scripts to read: its last block in memory, and any before that in a scratch file.
class Spool final : public sieve::Content {
 public:
  Spool(Disk& disk, std::size_t block_bytes) : blocks_(disk), block_bytes_(block_bytes) {}

  void append(std::string_view bytes);  // May suspend. A failure is kept for read().
  bool has_room_in_memory_for(std::size_t bytes) const {
    return blocks_.size() == 0 && last_.size() + bytes <= block_bytes_;
  }
  std::string_view last_block() const { return last_; }

  std::uint64_t size() const override { return blocks_.size() * block_bytes_ + last_.size(); }
  Result<void> read(std::uint64_t from, std::uint64_t to, const Sink& sink) override;

 private:
  transfer::ScratchBlocks blocks_;
  std::size_t block_bytes_;
  std::string last_;
  // A message can have thousands of small parts.
  std::optional<std::size_t> read_number_;
  std::shared_ptr<const std::string> read_block_;
};

}  // namespace restante::delivery
