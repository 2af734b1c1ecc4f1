#include "sim/process.h"

#include "sim/host.h"

namespace restante::sim {

Process::Process(Host& host, std::string name, World::Main main)
    : host_(host),
      name_(std::move(name)),
      random_(host.world().chance().next(), host.world().chance_epoch_),
      services_(*this),
      disk_(*this),
      network_(*this),
      rados_(*this),
      ports_{host, random_, disk_, network_, services_, services_},
      scheduler_(host, services_),
      tasks_(scheduler_) {
  world().note(name_, "starts");
  tasks_.spawn([this, main = std::move(main)] {
    const Result<void>& result = result_.emplace(main(*this));
    world().note(name_, "ends: {}", result ? "ok" : result.error().message);
    alive_ = false;
  });
}

World& Process::world() { return host_.world(); }

void Process::kill() {
  if (!std::exchange(alive_, false)) return;
  world().note(name_, "fault: is killed");
  ++world().tally().crashes;
}

void Process::terminate() {
  world().note(name_, "fault: is asked to stop");
  tasks_.cancel();
}

void Process::pause(Duration duration) {
  if (duration > 0s) world().note(name_, "fault: pauses for {} ms", duration / 1ms);
  paused_until_ = world().elapsed() + duration;
}

void Process::after_steps(std::uint64_t steps, Task strike) {
  strikes_.emplace(steps_ + steps, std::move(strike));
}

void Process::after_writes(std::uint64_t writes, Task strike) {
  strikes_at_writes_.emplace(writes_ + writes, std::move(strike));
}

bool Process::is_paused() { return paused_until_ > world().elapsed(); }

void Process::spend(Duration duration) {
  const Shield shield;
  INVARIANT(sleep_for(duration).has_value());
}

bool Process::can_run() { return scheduler_.runnable() > 0 && !is_paused(); }

Duration Process::next_wake() {
  if (is_paused()) return paused_until_;
  const Instant timer = scheduler_.next_timer();
  return timer == never ? Duration::max() : world().elapsed() + (timer - host_.now());
}

void Process::step(std::size_t position) {
  scheduler_.run_one(position);
  strike(strikes_, steps_++);
  if (std::exchange(has_written_, false)) strike(strikes_at_writes_, writes_++);
  if (alive_ && after_each_step_) after_each_step_();
}

void Process::strike(std::multimap<std::uint64_t, Task>& strikes, std::uint64_t done) {
  while (alive_ && !strikes.empty() && strikes.begin()->first == done) {
    ++world().tally().strikes;
    strikes.extract(strikes.begin()).mapped()();
  }
}

// Unwinding closes sockets and frees locks, as a kernel does. It cannot reach the disk or RADOS: every
// such call suspends first, which no destructor may do.
void Process::bury() {
  alive_ = false;
  scheduler_.kill();
  ended_.set();
}

void Process::Services::run(const std::function<void()>& work) {
  spend(process_.world().latency(100us, process_.world().odds().disk_stall));
  work();
}

Result<Programs::Exit> Process::Services::run(const std::vector<std::string>& arguments,
                                              std::string_view input, Instant deadline) {
  const auto& programs = process_.host().programs();
  const auto program = arguments.empty() ? programs.end() : programs.find(arguments.front());
  if (program == programs.end()) return fail(Errc::not_found, "no such program");
  Exit exit = program->second(arguments, input);
  exit.output.resize(std::min(exit.output.size(), max_output));

  const Duration running_time = process_.world().latency(5ms, process_.world().odds().disk_stall);
  const bool in_time = deadline_in(running_time) <= deadline;
  TRY(sleep_for(in_time ? running_time : deadline - process_.host().now()));
  if (!in_time) return fail(Errc::timed_out);
  return exit;
}

void Process::Services::write(Level level, std::string_view event, Fields fields) {
  std::string line;
  for (const Field& field : fields) line += fmt::format(" {}={}", field.name, field.value);
  process_.world().note(process_.name(), "log {}{}{}", level == Level::warning ? "warning " : "", event,
                        line);
}

}  // namespace restante::sim
