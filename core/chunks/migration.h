#pragma once

#include <functional>
#include <set>
#include <string>

#include "core/chunks/progress.h"
#include "core/chunks/survey.h"
#include "core/chunks/volume_turn.h"
#include "core/chunks/wait_times.h"
#include "core/chunks/witnesses.h"

namespace restante::chunks {

// Moves a store from LMDB to files while it serves: copy, wait, verify, retire, reap. Each pass starts from
// what the disk holds, so nothing needs resuming, and no belief is older than the pass that acts on it.
class Migration : Pinned {
 public:
  // With no `peers` it never gives up a chunk.
  Migration(const Ports& ports, ChunkStore& store, const std::string& root, const Options& options,
            Witnesses* peers = nullptr);

  // Returns once no environment is left, or the fiber is cancelled, or the store has failed.
  void run();

  // For an operator who waits: leaves the LMDB engine, takes this rate, and skips the retention if all fits.
  void hurry(std::uint64_t bytes_per_second);
  const Progress& progress() const { return progress_; }
  // What the disk lacks for all that is left to copy.
  Result<std::uint64_t> space_to_add(const Survey& survey) const;

 private:
  // How a pass ends, and when the next is due.
  struct Pause {
    Phase phase = Phase::starting;
    Duration duration{};
    std::optional<Error> obstacle;
  };
  using Batch = std::span<const SizedChunk>;

  Result<Pause> pass();
  Result<Pause> pass_over_live();
  Result<bool> copy_what_fits(const Survey& survey);
  Result<Pause> give_room_back(const Survey& survey);
  Result<Pause> shed(const Survey& survey);
  Result<Pause> finish(const Survey& survey, Duration asking_time);
  Result<void> verify(const Survey& survey);
  Result<void> retire(const Survey& survey, Instant expiry);

  Result<void> take_turn();
  Result<void> in_batches(Phase phase, std::span<const SizedChunk> chunks,
                          const std::function<Result<void>(Batch)>& work);
  std::uint64_t space_to_leave(const Survey& survey) const;
  Result<Pause> short_of_space(const Survey& survey, std::string_view why);
  Pause blocked(Phase phase, Errc code, std::string why) const;
  void announce(const Pause& pause);

  Ports ports_;
  ChunkStore& store_;
  std::string root_;
  Options options_;
  Witnesses* peers_;
  VolumeTurn turn_;
  WaitTimes wait_times_;
  Progress progress_;

  bool is_hurried_ = false;
  bool is_called_ = false;  // By hurry(), since the pass began.
  WaitQueue called_;
  Instant link_verified_until_ = Instant::min();
  std::optional<Address> fruitless_;  // The first of a plan of which the last pass copied nothing.
  std::set<std::string> saved_;       // Keys of unusable records.
  Phase announced_ = Phase::idle;
  Instant warn_again_at_ = Instant::min();
};

}  // namespace restante::chunks
