#include "core/jobs/submissions/worker.h"

#include "core/jobs/queue_worker.h"
#include "core/jobs/submissions/attempt.h"
#include "core/jobs/submissions/notice.h"

namespace restante::jobs::submissions {
namespace {

Result<void> visit(SubmissionStore& submission_store, const Options& options, const PostNotice& post,
                   coord::DueQueue& queue, const coord::DueQueue::Entry& entry) {
  const std::optional<Submission> found = TRY(submission_store.records().find(entry.id));
  (void)submission_store.records().refresh_hint(entry.id);
  if (!found) return queue.remove(entry);
  if (entry != SubmissionStore::entry_of(*found)) return queue.move(entry, SubmissionStore::entry_of(*found));
  if (found->state == State::pending) return attempt(submission_store, options, *found);
  if (found->state == State::sending) return give_up_on_attempt(submission_store, options, *found);
  if (found->owes_notice) return tell_user(submission_store, options, post, *found);
  return submission_store.tidy(*found);
}

void work_on_partition(mail::Context& context, const Options& options, const PostNotice& post,
                       std::uint32_t partition) {
  SubmissionStore submission_store(context);
  coord::DueQueue queue = submission_store.queue(partition);
  const QueueWorker worker{
      .context = context,
      .queue = queue_name(partition),
      .visit = [&](const auto& entry) { return visit(submission_store, options, post, queue, entry); },
      .failure_event = "submission_work_failed",
      .concurrency = options.concurrency,
      .lease = options.lease,
      .poll = options.poll};
  worker.run();
}

}  // namespace

void work(mail::Context& context, const Options& options, const PostNotice& post) {
  if (!options.relay.address) return;
  in_parallel(partitions, [&](std::size_t partition) {
    work_on_partition(context, options, post, static_cast<std::uint32_t>(partition));
  });
}

}  // namespace restante::jobs::submissions
