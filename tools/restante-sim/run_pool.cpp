#include "tools/restante-sim/run_pool.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>

namespace restante::simulator {
namespace {

constexpr unsigned hang_seconds = 60;

[[noreturn]] void run_as_child(const Run& run, int report) {
  ::alarm(hang_seconds);
  const std::string bytes = codec::encode(execute(run));
  ::_exit(::write(report, bytes.data(), bytes.size()) == std::ssize(bytes) ? 0 : 1);
}

Result<Outcome> read_report(int report, int status) {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return fail(Errc::timed_out, "the run hangs");
  if (WIFSIGNALED(status)) {
    return fail(Errc::io, fmt::format("the run crashes with SIG{}", ::sigabbrev_np(WTERMSIG(status))));
  }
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

}  // namespace restante::simulator
