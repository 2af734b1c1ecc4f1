#pragma once

#include "core/codec/record.h"
#include "core/index/blocks.h"

// A part that is a list of records. A block's key is the number of its first.
namespace restante::index {

class ColumnWriter {
 public:
  ColumnWriter(SegmentOutput& segment, const Codec& codec) : blocks_(segment, codec) {}

  std::uint64_t size() const { return count_; }
  Result<void> add(std::string_view record);
  Result<void> close();

 private:
  Result<void> end_block();

  BlockWriter blocks_;
  std::string block_;
  std::uint64_t first_ = 0;
  std::uint64_t count_ = 0;
};

// Quickest for rising numbers. It reads nothing until it is asked.
class ColumnReader {
 public:
  ColumnReader(SegmentFiles& files, const Segment& segment, const Codec& codec)
      : files_(&files), segment_(&segment), codec_(&codec) {}

  Result<std::string_view> get(std::uint64_t number);  // The bytes last until the next call.
  std::unexpected<Error> damage() const {
    return blocks_.value().damage();
  }  // For a record that makes no sense.

 private:
  Result<void> go_to_block_of(std::uint64_t number);

  SegmentFiles* files_;
  const Segment* segment_;
  const Codec* codec_;
  std::optional<BlockReader> blocks_;
  Block block_;
  codec::Reader rest_{""};
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;  // Of the block.
};

}  // namespace restante::index
