#pragma once

#include <functional>
#include <memory>

#include "core/embedded/database.h"
#include "core/embedded/log_ring.h"
#include "io/ports.h"
#include "io/sync.h"

namespace restante::embedded {

// A Kv behind a write-ahead log. A commit is one entry of ROOT/log, and stays in memory for readers until a
// checkpoint has handed it to the Kv, together with many others.
//
//   After         Durable                                     The next open
//   Open 1        the file, with entry 0                      removes it
//   Open 2        and the anchor                              the same
//   Commit        and an entry                                replays the entries from the anchor on
//   Checkpoint 1  and the payloads' chunk files               the same
//   Checkpoint 2  the changes in the Kv, and a later anchor   the same
//   Close 1       the last changes, and a closed anchor       removes the file
//   Close 2       no file                                     has nothing to do
//
// A commit goes straight to the Kv if it is too large for the log, or if the disk is short of room. The first
// failure of a write is final.
class LoggedKv : Pinned {
 public:
  // Takes payloads out of a checkpoint, once they are durable elsewhere. It may suspend, but must not commit.
  using Unload = std::function<Result<void>(Kv::Changes&)>;

  LoggedKv(const Ports& ports, const Options& options, std::unique_ptr<Kv> kv)
      : ports_(ports),
        options_(options),
        path_(options.directory + "/log"),
        database_(ports.disk, options, std::move(kv)) {}

  // Comes first, and leaves a log that it has found to close(). Errc::corrupt, with nothing changed, if an
  // acknowledged entry is lost.
  Result<void> recover();
  // Until then there is no log.
  void start_logging(Unload unload) { unload_ = std::move(unload); }

  // As Kv's. On success, commit() has emptied `changes`.
  Result<std::optional<std::string>> get(std::string_view key);
  Result<void> scan(std::string_view first, const Kv::Visitor& visit);
  Result<void> commit(Kv::Changes& changes);

  // A checkpoint, which also closes a log that is old or lacks room. Returns whether there was any work.
  //   Errc::no_space  It has to wait.
  Result<bool> tidy();
  Result<void> close();  // With the same error.
  Result<void> compact() { return database_.compact(); }

  const Result<void>& health() const { return database_.health(); }
  const std::string& skipped_damage() const { return skipped_damage_; }
  bool wants_checkpoint() const { return ring_ && ring_->is_half_full(); }
  Instant end_of_log() const { return has_file_ ? end_of_log_ : never; }
  // It was recovered on a full disk, and any commit has to close it first.
  bool is_stuck() const { return has_file_ && !ring_; }

  bool has_logged(std::string_view key) const {
    return logged_.contains(key);
  }  // Since the last checkpoint began.
  bool holds(std::string_view key) const { return has_logged(key) || frozen_.contains(key); }
  std::uint64_t owed_bytes() const {
    return 2 * (logged_bytes_ + frozen_bytes_);
  }  // Of the disk, to checkpoints.
  Result<std::uint64_t> spare_bytes() { return database_.kv().spare_bytes(); }

 private:
  Result<std::string> read_what_is_left();
  Result<void> keep_damaged_log(std::string_view bytes, const std::string& damage);
  Result<void> keep_in_lost_and_found(std::string_view bytes);
  bool has_room_for_log();
  Result<void> check_room_for_checkpoint();
  Result<void> open_log();
  Result<void> close_log();
  Result<void> checkpoint(bool is_last);
  void take(Kv::Changes& changes);
  bool is_absent_below(const std::string& key);

  Ports ports_;
  const Options& options_;
  std::string path_;
  Database database_;
  Unload unload_;
  std::string skipped_damage_;

  Mutex appending_;
  Mutex checkpointing_;  // Comes second.
  bool has_file_ = false;
  std::uint64_t salt_ = 0;
  std::unique_ptr<LogRing> ring_;
  Instant end_of_log_;
  Kv::Changes logged_;
  Kv::Changes frozen_;  // Of the checkpoint under way.
  std::uint64_t logged_bytes_ = 0;
  std::uint64_t frozen_bytes_ = 0;
};

}  // namespace restante::embedded
