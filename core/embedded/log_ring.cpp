#include "core/embedded/log_ring.h"

#include <algorithm>

#include "faults/faults.h"

namespace restante::embedded {
namespace {

constexpr std::uint64_t most_growth = 1ULL << 20;

std::string in_whole_blocks(std::string bytes, std::uint64_t block_bytes) {
  bytes.resize((bytes.size() + block_bytes - 1) / block_bytes * block_bytes);
  return bytes;
}

}  // namespace

Result<std::unique_ptr<LogRing>> LogRing::create(Disk& disk, const std::string& path, std::uint64_t salt,
                                                 const Options& options) {
  const std::string first =
      in_whole_blocks(encode_entry({.salt = salt, .next = 0}, {}), options.log_block_bytes);
  INVARIANT(first.size() == options.log_block_bytes);
  TRY(disk.apply(DiskBatch().remove(path).create(path, first).sync_directory(options.directory)));
  std::unique_ptr<LogFile> file = TRY(disk.open_log(path));
  if (TRY(disk.read_one({.path = path, .length = first.size()})) != first)
    return fail(Errc::io, path + " does not read as it was written");
  return std::make_unique<LogRing>(std::move(file), LogAnchor{.salt = salt, .file_bytes = first.size()},
                                   options);
}

std::string LogRing::entry_for(const Kv::Changes& changes) const {
  return in_whole_blocks(encode_entry(end_.anchor, changes), block_bytes_);
}

// One that would pass the end of the file begins the next lap.
std::uint64_t LogRing::start_of(const std::string& entry) const {
  const std::uint64_t left = lap_bytes_ - end_.bytes % lap_bytes_;
  return entry.size() <= left ? end_.bytes : end_.bytes + left;
}

Result<void> LogRing::append(std::string entry) {
  INVARIANT(has_room_for(entry));
  const std::uint64_t start = start_of(entry);
  if (start > 0 && start % lap_bytes_ == 0) faults::probe<"embedded.log_wraps">();
  const std::uint64_t offset = block_bytes_ + start % lap_bytes_;
  Position end{end_.anchor, start + entry.size()};
  ++end.anchor.next;
  if (offset + entry.size() > end.anchor.file_bytes) {
    const std::uint64_t wanted = offset + entry.size() + std::min(end.anchor.file_bytes, most_growth);
    end.anchor.file_bytes = std::min(wanted, block_bytes_ + lap_bytes_);
    entry.resize(end.anchor.file_bytes - offset);
  }
  TRY(file_->write(offset, entry));
  end_ = end;
  return {};
}

}  // namespace restante::embedded
