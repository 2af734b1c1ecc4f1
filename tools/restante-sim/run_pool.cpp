#include "tools/restante-sim/run_pool.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

namespace restante::simulator {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr rlim_t hang_cpu_seconds = 120;
#else
constexpr rlim_t hang_cpu_seconds = 10;
#endif

[[noreturn]] void hand_in(const Outcome& outcome, int report) {
  const std::string bytes = codec::encode(outcome);
  ::_exit(::write(report, bytes.data(), bytes.size()) == std::ssize(bytes) ? 0 : 1);
}

std::string crash_by(int signal) { return fmt::format("the run crashes with SIG{}", ::sigabbrev_np(signal)); }

// Most crashes leave the heap sound, so such a run can still say how it got there. If not, it crashes again.
[[noreturn]] void run_as_child(const Run& run, int report) {
  const rlimit limit{hang_cpu_seconds, hang_cpu_seconds + 1};
  ::setrlimit(RLIMIT_CPU, &limit);
  static Execution execution(run);
  static const int abort_report = report;
  for (const int signal : {SIGABRT, SIGSEGV}) {
    (void)std::signal(signal,
                      [](int caught) { hand_in(execution.outcome_so_far(crash_by(caught)), abort_report); });
  }
  hand_in(execution.run(), report);
}

Result<Outcome> read_report(int report, int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU) return fail(Errc::timed_out, "the run hangs");
  if (WIFSIGNALED(status)) return fail(Errc::io, crash_by(WTERMSIG(status)));
  if (status != 0) return fail(Errc::io, fmt::format("the run exits with status {}", WEXITSTATUS(status)));
  std::string bytes(static_cast<std::size_t>(::lseek(report, 0, SEEK_END)), '\0');
  if (::pread(report, bytes.data(), bytes.size(), 0) < 0) return fail(Errc::io, "the run left no report");
  return codec::decode<Outcome>(bytes);
}

}  // namespace

RunPool::~RunPool() {
  for (const auto& [id, child] : children_) ::kill(id, SIGKILL);
  while (running() > 0) wait();
}

Result<void> RunPool::start(const Run& run) {
  const int report = ::memfd_create("report", 0);
  const pid_t id = report < 0 ? -1 : ::fork();
  if (id < 0) return fail(Errc::io, "cannot start a run: " + std::generic_category().message(errno));
  if (id == 0) run_as_child(run, report);
  children_[id] = {run, report};
  return {};
}

auto RunPool::search(const std::function<std::optional<Run>()>& next,
                     const std::function<bool(const Finished&)>& sought) -> Result<std::optional<Finished>> {
  std::optional<Finished> found;
  for (;;) {
    for (std::optional<Run> run; !found && has_room() && (run = next());) TRY(start(*run));
    if (running() == 0) return found;
    if (Finished finished = wait(); !found && sought(finished)) found = std::move(finished);
  }
}

RunPool::Finished RunPool::wait() {
  int status = 0;
  // A shell that execs this program can hand it children of its own.
  pid_t id = 0;
  while (!children_.contains(id)) {
    id = ::wait(&status);
    INVARIANT(id > 0);
  }
  const Child child = children_.extract(id).mapped();
  Result<Outcome> outcome = read_report(child.report, status);
  ::close(child.report);
  return {child.run, outcome ? *std::move(outcome) : Outcome{.failure = outcome.error().message}};
}

double cpu_seconds() {
  std::chrono::duration<double> used{};
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    ::getrusage(who, &usage);
    for (const timeval& part : {usage.ru_utime, usage.ru_stime})
      used += 1s * part.tv_sec + 1us * part.tv_usec;
  }
  return used.count();
}

}  // namespace restante::simulator
