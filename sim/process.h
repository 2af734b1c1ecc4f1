#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "io/ports.h"
#include "io/sync.h"
#include "io/task_group.h"
#include "sim/disk.h"
#include "sim/network.h"
#include "sim/rados_client.h"
#include "sim/world.h"

namespace restante::sim {

// A process on a Host, with its own scheduler and ports. Its World keeps it after it has ended.
class Process final : Pinned {
 public:
  Process(Host& host, std::string name, World::Main main);

  Host& host() { return host_; }
  World& world();
  const std::string& name() const { return name_; }
  const Ports& ports() const { return ports_; }
  ObjectStore& rados() { return rados_; }

  bool alive() const { return alive_; }
  // What `main` returned; nothing while it runs, or if it was killed.
  const std::optional<Result<void>>& result() const { return result_; }
  // For fibers of other processes.
  Result<void> wait_for_end(Instant deadline = never) { return ended_.wait(deadline); }

  // None of these suspends. A killed process runs no further step; the host's page cache survives it.
  void kill();
  void terminate();  // Cancels `main`, as SIGTERM does.
  void pause(Duration duration);
  // Calls `strike` after `steps` more suspensions. Unlike a timer, that aims at the busy moments.
  void after_steps(std::uint64_t steps, Task strike);
  // The same, but only steps count that have written to a disk or to RADOS.
  void after_writes(std::uint64_t writes, Task strike);
  void after_each_step(Task task) { after_each_step_ = std::move(task); }
  bool is_paused();

  // For devices: suspends the calling fiber, whether cancelled or not.
  static void spend(Duration duration);
  void count_write() { has_written_ = true; }

 private:
  friend class World;

  // The ports that are too small for a file of their own.
  class Services final : public Workers, public Programs, public Log {
   public:
    explicit Services(Process& process) : process_(process) {}
    void run(const std::function<void()>& work) override;
    Result<Exit> run(const std::vector<std::string>& arguments, std::string_view input,
                     Instant deadline) override;
    void write(Level level, std::string_view event, Fields fields) override;

   private:
    Process& process_;
  };

  Scheduler& scheduler() { return scheduler_; }
  bool can_run();
  Duration next_wake();
  void step(std::size_t position);
  void strike(std::multimap<std::uint64_t, Task>& strikes, std::uint64_t done);
  void bury();

  Host& host_;
  std::string name_;
  EpochRandom random_;
  Services services_;
  SimDisk disk_;
  SimNetwork network_;
  RadosClient rados_;
  Ports ports_;
  Scheduler scheduler_;
  TaskGroup tasks_;

  bool alive_ = true;
  Duration paused_until_{};
  std::uint64_t steps_ = 0;
  std::multimap<std::uint64_t, Task> strikes_;
  bool has_written_ = false;  // In this step.
  std::uint64_t writes_ = 0;
  std::multimap<std::uint64_t, Task> strikes_at_writes_;
  Task after_each_step_;
  std::optional<Result<void>> result_;
  Event ended_;
};

}  // namespace restante::sim
