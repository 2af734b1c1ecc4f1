#include "core/index/blocks.h"

#include <fmt/core.h>

#include "core/codec/compression.h"
#include "core/codec/record.h"
#include "io/scheduler.h"

namespace restante::index {
namespace {

constexpr std::size_t max_block_bytes = 32UZ << 20;
constexpr std::size_t light_work_bytes = 16UZ << 10;
constexpr std::size_t table_size_bytes = 4;

// The trip to a worker is also where a long merge lets the loop's other fibers run.
Result<std::string> compress(std::string_view bytes, int level) {
  if (bytes.size() > max_block_bytes) return fail(Errc::too_large, "a block of the index is too large");
  if (is_cancelled()) return fail(Errc::cancelled);
  return bytes.size() > light_work_bytes ? offload([&] { return codec::compress(bytes, level); })
                                         : codec::compress(bytes, level);
}

}  // namespace

Result<void> BlockWriter::add(std::string_view key, std::string_view block) {
  const std::string packed = TRY(compress(block, part_.tuning().level));
  codec::put_varint(table_, packed.size());
  codec::put_counted(table_, key);
  return part_.append(packed);
}

Result<void> BlockWriter::close() {
  std::string packed = TRY(compress(table_, part_.tuning().level));
  codec::put_fixed(packed, static_cast<std::uint32_t>(packed.size()));
  TRY(part_.append(packed));
  return part_.close();
}

Result<std::string> SegmentFiles::read(const PartFile& part, std::uint64_t offset, std::uint64_t size) {
  if (offset > part.length || size > part.length - offset)
    return corrupt(part.name, "a block is outside of its part");
  if (!open_.contains(part.name)) open_.emplace(part.name, TRY(storage_.open(part.name)));
  return open_.at(part.name)->read(part.offset + offset, size);
}

Result<Block> SegmentFiles::cached(const PartFile& part, std::uint64_t offset,
                                   const std::function<Result<std::string>()>& fetch) {
  const std::string key = fmt::format("{}/{}/{}/{}/{}", storage_.place(), part.name, part.length,
                                      part.checksum, part.offset + offset);
  if (Block found = cache_ != nullptr ? cache_->find(key) : nullptr) return found;
  std::optional<std::string> bytes = codec::decompress(TRY(fetch()), max_block_bytes);
  if (!bytes) return corrupt(part.name, "a block of its part " + part.part + " fails its checksum");
  Block block = std::make_shared<const std::string>(*std::move(bytes));
  if (cache_ != nullptr) cache_->keep(key, block);
  yield();
  return block;
}

Result<Block> SegmentFiles::read_block(const PartFile& part, std::uint64_t offset, std::uint64_t size) {
  return cached(part, offset, [&] { return read(part, offset, size); });
}

// On a disk, another file can have taken the name since the commit was opened. Its footer tells.
Result<Block> SegmentFiles::read_table(const PartFile& part) {
  return cached(part, 0, [&]() -> Result<std::string> {
    const std::uint64_t end = part.length - footer_bytes - table_size_bytes;
    const std::string tail = TRY(read(part, end, table_size_bytes + footer_bytes));
    if (checksum_in(tail.substr(table_size_bytes)) != part.checksum)
      return corrupt(part.name, "its checksum is not the recorded one");
    const std::uint64_t size = codec::Reader(tail).fixed<std::uint32_t>();
    return read(part, end - size, size);
  });
}

Result<BlockReader> BlockReader::open(SegmentFiles& files, const Segment& segment, const Codec& codec) {
  const PartFile* part = segment.find(codec);
  if (part == nullptr)
    return corrupt("the segment " + segment.name, fmt::format("it has no part {}", codec.part));
  BlockReader reader(files, *part, TRY(files.read_table(*part)));
  codec::Reader in(*reader.table_);
  for (std::uint64_t offset = header_bytes; in.has_more(); offset += reader.entries_.back().size) {
    reader.entries_.push_back({offset, in.varint(), in.counted()});
  }
  if (!in.is_intact()) return reader.damage();
  return reader;
}

std::size_t BlockReader::find(std::string_view key) const {
  const auto after = std::ranges::upper_bound(entries_, key, {}, &Entry::key);
  return after == entries_.begin() ? 0 : static_cast<std::size_t>(after - entries_.begin()) - 1;
}

Result<Block> BlockReader::read(std::size_t block) const {
  if (block >= size()) return damage();
  return files_->read_block(*part_, entries_[block].offset, entries_[block].size);
}

}  // namespace restante::index
