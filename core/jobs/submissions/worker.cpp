#include "core/jobs/submissions/worker.h"

#include "core/coord/lease.h"
#include "core/jobs/alarm.h"
#include "core/jobs/submissions/attempt.h"

namespace restante::jobs::submissions {
namespace {

using Entry = coord::DueQueue::Entry;

constexpr std::uint32_t entries_at_once = 64;

// It takes the lease only while something is due, so an idle store sees no write and servers share the load.
class PartitionWorker {
 public:
  PartitionWorker(mail::Context& context, const Options& options, std::uint32_t partition)
      : context_(context),
        options_(options),
        name_(queue_name(partition)),
        ledger_(context),
        queue_(ledger_.queue(partition)) {}

  void run() {
    Alarm alarm(context_, name_);
    while (!is_cancelled()) {
      const Result<Duration> rest = take_turn();
      if (!tolerate(Errc::busy, rest)) warn("", rest.error());
      if (rest != Duration::zero()) (void)alarm.wait(rest.value_or(options_.poll));
    }
  }

 private:
  // Returns how long there is nothing to do.
  Result<Duration> take_turn() {
    const std::vector<Entry> first = TRY(queue_.due(WallTime::max(), 1));
    if (first.empty()) return options_.poll;
    if (const Duration left = first.front().due - context_.now(); left > 0s)
      return std::min(left, options_.poll);
    TRY(coord::with_lease(context_.store(), context_.ports().random,
                          {Pool::index, admin_space, "lease." + name_}, options_.lease,
                          [this] { return visit_due_entries(); }));
    return Duration::zero();
  }

  Result<void> visit_due_entries() {
    const std::vector<Entry> due = TRY(queue_.due(context_.now(), entries_at_once));
    return for_each_index(due.size(), options_.concurrency, [&](std::size_t index) -> Result<void> {
      if (is_cancelled()) return fail(Errc::cancelled);
      const Entry& entry = due[index];
      const Result<void> visited = visit(entry);
      if (visited) return {};
      // One that keeps failing must not stay in front of the others.
      warn(entry.id, visited.error());
      return queue_.move(entry, {context_.now() + options_.poll, entry.id, entry.generation});
    });
  }

  Result<void> visit(const Entry& entry) {
    const std::optional<Submission> found = TRY(ledger_.records().find(entry.id));
    (void)ledger_.records().refresh_hint(entry.id);
    if (!found) return queue_.remove(entry);
    if (entry != Ledger::entry_of(*found)) return queue_.move(entry, Ledger::entry_of(*found));
    if (found->state == State::pending) return attempt(ledger_, options_, *found);
    if (found->state == State::sending) return give_up_on_attempt(ledger_, options_, *found);
    return ledger_.tidy(*found);
  }

  void warn(std::string_view id, const Error& error) {
    if (!is_cancelled())
      context_.ports().log.warn("submission_work_failed", {{"id", id}, {"error", error.message}});
  }

  mail::Context& context_;
  const Options& options_;
  std::string name_;
  Ledger ledger_;
  coord::DueQueue queue_;
};

}  // namespace

void work(mail::Context& context, const Options& options) {
  if (!options.relay.address) return;
  in_parallel(partitions, [&](std::size_t partition) {
    PartitionWorker(context, options, static_cast<std::uint32_t>(partition)).run();
  });
}

}  // namespace restante::jobs::submissions
