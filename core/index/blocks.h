#pragma once

#include <functional>

#include "core/index/cache.h"
#include "core/index/segment_output.h"

// The body of every part: blocks, a table of their sizes and keys, and the table's size. Blocks and table are
// zstd frames with checksums, so a reader can trust the little that it reads.
namespace restante::index {

class BlockWriter {
 public:
  BlockWriter(SegmentOutput& segment, const Codec& codec) : part_(segment, codec) {}

  std::size_t block_bytes() const { return part_.tuning().block_bytes; }
  Result<void> add(std::string_view key, std::string_view block);  // Keys rise.
  Result<void> close();

 private:
  SegmentOutput::Part part_;
  std::string table_;
};

// The open files of one segment, which parts in a pack share. Without a cache nothing is kept, as suits a
// merge.
class SegmentFiles : Pinned {
 public:
  SegmentFiles(Storage& storage, Cache* cache) : storage_(storage), cache_(cache) {}

  // The zstd frame at that place in the part.
  Result<Block> read_block(const PartFile& part, std::uint64_t offset, std::uint64_t size);
  Result<Block> read_table(const PartFile& part);

 private:
  Result<std::string> read(const PartFile& part, std::uint64_t offset, std::uint64_t size);
  Result<Block> cached(const PartFile& part, std::uint64_t offset,
                       const std::function<Result<std::string>()>& fetch);

  Storage& storage_;
  Cache* cache_;
  std::map<std::string, std::unique_ptr<InputFile>> open_;
};

class BlockReader {
 public:
  static Result<BlockReader> open(SegmentFiles& files, const Segment& segment, const Codec& codec);

  std::size_t size() const { return entries_.size(); }
  std::string_view key(std::size_t block) const { return entries_[block].key; }
  std::size_t find(std::string_view key) const;  // The last block whose key is not higher, or else the first.
  Result<Block> read(std::size_t block) const;
  std::unexpected<Error> damage() const {
    return corrupt(part_->name, "a block of its part " + part_->part + " makes no sense");
  }

 private:
  struct Entry {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string_view key;
  };

  BlockReader(SegmentFiles& files, const PartFile& part, Block table)
      : files_(&files), part_(&part), table_(std::move(table)) {}

  SegmentFiles* files_;
  const PartFile* part_;
  Block table_;
  std::vector<Entry> entries_;
};

}  // namespace restante::index
