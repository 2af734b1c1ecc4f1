#include "core/embedded/log_ring.h"

#include <algorithm>

#include "faults/faults.h"

namespace restante::embedded {
namespace {

constexpr std::uint64_t first_blocks = 16;
constexpr std::uint64_t most_growth = 1ULL << 20;

std::string in_whole_blocks(std::string bytes, std::uint64_t block_bytes) {
  bytes.resize((bytes.size() + block_bytes - 1) / block_bytes * block_bytes);
  return bytes;
}

}  // namespace

Result<std::unique_ptr<LogRing>> LogRing::create(Disk& disk, const std::string& path, std::uint64_t salt,
                                                 const Options& options) {
  std::string first = in_whole_blocks(encode_entry({.salt = salt, .next = 0}, {}), options.log_block_bytes);
  INVARIANT(first.size() == options.log_block_bytes);
  first.resize(std::min(first_blocks, 1 + options.log_bytes / first.size()) * first.size());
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

// One block stays free for the entry that states the next size.
bool LogRing::must_grow_for(const std::string& entry) const {
  return std::min(end_.bytes + entry.size() + block_bytes_, lap_bytes_) + block_bytes_ >
         end_.anchor.file_bytes;
}

Result<void> LogRing::grow_for(const std::string& entry) {
  std::uint64_t& size = end_.anchor.file_bytes;
  const std::uint64_t ahead = std::min(size, most_growth / block_bytes_ * block_bytes_);
  const std::uint64_t wanted =
      std::min(end_.bytes + entry.size() + block_bytes_ + ahead, lap_bytes_) + block_bytes_;
  TRY(file_->write(size, std::string(wanted - size, '\0')));
  size = wanted;
  return append(entry_for({}));
}

Result<void> LogRing::append(const std::string& entry) {
  INVARIANT(has_room_for(entry));
  const std::uint64_t start = start_of(entry);
  if (start > 0 && start % lap_bytes_ == 0) faults::probe<"embedded.log_wraps">();
  TRY(file_->write(block_bytes_ + start % lap_bytes_, entry));
  end_.bytes = start + entry.size();
  ++end_.anchor.next;
  return {};
}

}  // namespace restante::embedded
