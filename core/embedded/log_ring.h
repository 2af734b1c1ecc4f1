#pragma once

#include "core/embedded/log_entries.h"
#include "core/embedded/options.h"
#include "io/disk.h"

namespace restante::embedded {

// Writes entries round a file. In its first lap the file grows by zeros, since a sync is quicker where the
// size stays as it is. An empty entry then states the new size, from within the old. So whatever a cut takes,
// an entry before it or the anchor tells of that.
class LogRing : Pinned {
 public:
  struct Position {
    LogAnchor anchor;
    std::uint64_t bytes = 0;  // Of all laps.
  };

  // Durable on success, with its name.
  static Result<std::unique_ptr<LogRing>> create(Disk& disk, const std::string& path, std::uint64_t salt,
                                                 const Options& options);
  LogRing(std::unique_ptr<LogFile> file, const LogAnchor& anchor, const Options& options)
      : file_(std::move(file)),
        block_bytes_(options.log_block_bytes),
        lap_bytes_(options.log_bytes / block_bytes_ * block_bytes_),
        end_{anchor} {}

  // For the next append().
  std::string entry_for(const Kv::Changes& changes) const;
  bool could_take(const std::string& entry) const { return entry.size() <= lap_bytes_ / 2; }
  bool has_room_for(const std::string& entry) const {
    return start_of(entry) + entry.size() - needed_from_ <= lap_bytes_;
  }
  bool is_half_full() const { return end_.bytes - needed_from_ >= lap_bytes_ / 2; }

  bool must_grow_for(const std::string& entry) const;

  // Durable on success. After a failure, stop using the log. Growing outdates `entry`.
  Result<void> grow_for(const std::string& entry);
  Result<void> append(const std::string& entry);

  const Position& end() const { return end_; }
  void release_until(const Position& position) { needed_from_ = position.bytes; }

 private:
  std::uint64_t start_of(const std::string& entry) const;

  std::unique_ptr<LogFile> file_;
  std::uint64_t block_bytes_;
  std::uint64_t lap_bytes_;
  Position end_;
  std::uint64_t needed_from_ = 0;
};

}  // namespace restante::embedded
