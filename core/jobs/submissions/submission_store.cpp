#include "core/jobs/submissions/submission_store.h"

#include <fmt/core.h>

#include "core/jobs/submissions/submission_list.h"
#include "core/mail/account/directory.h"
#include "faults/faults.h"

namespace restante::jobs::submissions {

std::uint32_t partition_of(const mail::BlobId& id) {
  return static_cast<unsigned char>(id.bytes.front()) % partitions;
}

std::string queue_name(std::uint32_t partition) { return fmt::format("submissions.{}", partition); }

coord::DueQueue SubmissionStore::queue(std::uint32_t partition) {
  return {context_.store(), admin_space, queue_name(partition)};
}

coord::DueQueue::Entry SubmissionStore::entry_of(const Submission& submission) {
  return {submission.due, submission.id(), submission.generation};
}

// A worker that finds the first entry before the record removes it, however late. So another takes its place.
Result<void> SubmissionStore::create(const Submission& draft) {
  const coord::DueQueue::Entry first{draft.due, draft.id(), 0};
  TRY(queue_of(draft).add(first));
  TRY(records_.update(draft.id(), [&](std::optional<Submission>& record) -> Result<void> {
    if (!record) record = draft;
    return {};
  }));
  return queue_of(draft).move(first, entry_of(draft));
}

Result<Submission> SubmissionStore::change(const std::string& id, const Change& change) {
  coord::DueQueue::Entry before;
  Submission after = TRY(records_.update(id, [&](std::optional<Submission>& record) -> Result<void> {
    if (!record) return fail(Errc::not_found, "there is no such submission");
    before = entry_of(*record);
    TRY(change(*record));
    if (record->due != before.due) ++record->generation;
    return {};
  }));
  // If this fails, a worker moves the entry once it is due.
  if (entry_of(after) != before) (void)queue_of(after).move(before, entry_of(after));
  return after;
}

Result<void> SubmissionStore::discard(const std::string& id, const Condition& condition) {
  return erase(TRY(change(id, [&](Submission& it) -> Result<void> {
    if (it.state != State::discarded && !condition(it)) return fail(Errc::conflict);
    it = {.account = it.account,
          .copy = it.copy,
          .state = State::discarded,
          .due = context_.now(),
          .generation = it.generation};
    return {};
  })));
}

Result<bool> SubmissionStore::discard_if_purged(const Submission& seen) {
  if (!TRY(is_owner_purged(context_, seen))) return false;
  TRY(unless_overtaken(discard(seen.id(), [](const Submission&) { return true; })));
  return true;
}

Result<void> SubmissionStore::tidy(const Submission& submission) {
  if (submission.state == State::discarded) return erase(submission);
  if (submission.owes_notice) return {};
  if (submission.has_ended() && submission.has_copy) return drop_copy(submission);
  const auto is_spent = [this](const Submission& it) {
    return (it.state == State::draft || it.has_ended()) && it.due <= context_.now();
  };
  if (!is_spent(submission)) return {};
  if (submission.state == State::draft) faults::probe<"submissions.stale_draft">();
  return unless_overtaken(discard(
      submission.id(), [&](const Submission& it) { return it.state == submission.state && is_spent(it); }));
}

Result<void> SubmissionStore::drop_copy(const Submission& submission) {
  TRY(remove_blobs(context_.store(), submission.account, {&submission.copy, 1}));
  return unless_overtaken(change(submission.id(), [](Submission& it) -> Result<void> {
    if (!it.has_ended()) return fail(Errc::conflict);
    it.has_copy = false;
    it.due = it.expires;
    return {};
  }));
}

Result<void> SubmissionStore::erase(const Submission& discarded) {
  mail::Account account(context_, discarded.account);
  TRY(remove_from_list(account, discarded.copy));
  TRY(records_.remove(discarded.id()));
  return queue_of(discarded).remove(entry_of(discarded));
}

Result<bool> is_owner_purged(mail::Context& context, const Submission& submission) {
  mail::Directory directory(context);
  const mail::NameRecord entry = TRY(directory.read_entry(submission.user));
  if (entry.revision == 0 || entry.is_active_for(submission.account)) return false;
  const Result<mail::User> renamed = directory.find_by_account(submission.account);
  TRY(tolerate(Errc::not_found, renamed));
  return !renamed;
}

Result<void> read_copy(mail::Context& context, const Submission& submission,
                       const std::function<Result<void>(std::string_view)>& take) {
  return bytes_of(context.store(), submission.account, submission.copy)(take);
}

}  // namespace restante::jobs::submissions
