#include "core/jobs/queue_worker.h"

#include "core/coord/lease.h"
#include "core/jobs/alarm.h"
#include "core/jobs/records.h"

namespace restante::jobs {
namespace {

using Entry = coord::DueQueue::Entry;

constexpr std::uint32_t entries_at_once = 64;

void warn(const QueueWorker& worker, std::string_view id, const Error& error) {
  if (!is_cancelled())
    worker.context.ports().log.warn(worker.failure_event, {{"id", id}, {"error", error.message}});
}

Result<void> visit_due_entries(const QueueWorker& worker, coord::DueQueue& queue) {
  const std::vector<Entry> due = TRY(queue.due(worker.context.now(), entries_at_once));
  return for_each_index(due.size(), worker.concurrency, [&](std::size_t index) -> Result<void> {
    if (is_cancelled()) return fail(Errc::cancelled);
    const Entry& entry = due[index];
    const Result<void> visited = worker.visit(entry);
    if (visited) return {};
    // One that keeps failing must not stay in front of the others.
    warn(worker, entry.id, visited.error());
    return queue.move(entry, {worker.context.now() + worker.poll, entry.id, entry.generation});
  });
}

// Returns how long there is nothing to do.
Result<Duration> take_turn(const QueueWorker& worker) {
  mail::Context& context = worker.context;
  coord::DueQueue queue(context.store(), admin_space, worker.queue);
  const std::vector<Entry> first = TRY(queue.due(WallTime::max(), 1));
  if (first.empty()) return worker.poll;
  if (const Duration left = first.front().due - context.now(); left > 0s) return std::min(left, worker.poll);
  TRY(coord::with_lease(context.store(), context.ports().random,
                        {Pool::index, admin_space, "lease." + worker.queue}, worker.lease,
                        [&] { return visit_due_entries(worker, queue); }));
  return Duration::zero();
}

}  // namespace

void QueueWorker::run() const {
  Alarm alarm(context, queue);
  while (!is_cancelled()) {
    const Result<Duration> rest = take_turn(*this);
    if (!tolerate(Errc::busy, rest)) warn(*this, "", rest.error());
    if (rest != Duration::zero()) (void)alarm.wait(rest.value_or(poll));
  }
}

}  // namespace restante::jobs
