#pragma once

#include "core/mail/context.h"
#include "io/disk.h"

namespace restante::transfer {

// Where a transfer keeps its lists of a folder's messages, and how much of each it holds in memory.
struct Scratch {
  // Small batches come with small blocks, so that a simulated folder goes through every step of a large one.
  static Scratch of(mail::Context& context);

  Disk* disk = nullptr;
  std::size_t block_records = 256;
  std::size_t sort_blocks = 32;  // Held by a sort. At least 2.
};

// Blocks of bytes in a scratch file, which the first of them makes. Once an append has failed, all calls do.
class ScratchBlocks {
 public:
  explicit ScratchBlocks(Disk& disk) : disk_(&disk) {}

  std::size_t size() const { return blocks_.size(); }
  const Result<void>& health() const { return health_; }
  Result<void> append(std::string_view bytes);
  Result<std::string> read(std::size_t number) const;

 private:
  struct Block {
    std::uint64_t end = 0;
    std::uint32_t checksum = 0;
  };

  std::uint64_t start_of(std::size_t number) const { return number == 0 ? 0 : blocks_[number - 1].end; }

  Disk* disk_;
  std::unique_ptr<ScratchFile> file_;
  std::vector<Block> blocks_;
  Result<void> health_;
};

}  // namespace restante::transfer
