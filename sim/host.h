#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/clock.h"
#include "io/programs.h"
#include "sim/file_system.h"
#include "sim/world.h"

namespace restante::sim {

class SimListener;

// A machine: a clock, a disk, a network address (its name) and the processes on it.
class Host final : public Clock {
 public:
  using Program =
      std::function<Programs::Exit(const std::vector<std::string>& arguments, std::string_view input)>;

  Host(World& world, std::string name);

  World& world() { return world_; }
  const std::string& name() const { return name_; }
  FileSystem& file_system() { return file_system_; }
  std::map<std::string, SimListener*>& listeners() { return listeners_; }
  std::map<std::string, Program>& programs() { return programs_; }
  std::uint64_t& kv_commits() { return kv_commits_; }
  std::uint64_t& log_writes() { return log_writes_; }

  Instant now() override { return boot_ + world_.elapsed(); }
  WallTime wall() override;
  void step_wall_clock(Duration step);
  Duration wall_steps() const { return wall_steps_; }  // All so far, forth and back added up.

  // One half of a partition: what the host sends, or is sent, is held up until then. RADOS is beyond it too.
  struct Partition {
    Duration mute_until{};
    Duration deaf_until{};
  };
  Partition& partition() { return partition_; }

  // The process ends when `main` returns.
  Process& start(std::string name, World::Main main);

  // Kills every process, and the disk forgets some or all of what was not synced. Does not suspend.
  void power_cut();

 private:
  World& world_;
  std::string name_;
  Instant boot_;
  Duration wall_error_{};
  Duration wall_steps_{};
  Partition partition_;
  FileSystem file_system_;
  std::map<std::string, SimListener*> listeners_;  // By port or path.
  std::map<std::string, Program> programs_;
  std::vector<Process*> processes_;
  std::uint64_t kv_commits_ = 0;
  std::uint64_t log_writes_ = 0;
};

}  // namespace restante::sim
