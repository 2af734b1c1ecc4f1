#include "core/jobs/submissions/submissions.h"

#include <fmt/core.h>

#include "core/jobs/alarm.h"
#include "core/jobs/submissions/submission_list.h"
#include "core/jobs/submissions/submission_store.h"

namespace restante::jobs::submissions {
namespace {

std::unexpected<Error> no_such_submission() { return fail(Errc::not_found, "there is no such submission"); }

// An id becomes part of an object's name, so only a well-formed one may pass.
Result<std::string> canonical_id(const std::string& id) {
  const std::optional<mail::BlobId> parsed = mail::BlobId::from_hex(id);
  if (!parsed) return no_such_submission();
  return parsed->hex();
}

std::vector<Recipient> without_repeats(const std::vector<std::string>& addresses) {
  std::vector<Recipient> recipients;
  for (const std::string& address : addresses) {
    if (std::ranges::count(recipients, address, &Recipient::address) == 0) recipients.push_back({address});
  }
  return recipients;
}

Result<void> write_draft(SubmissionStore& submission_store, const Options& options, const Submission& draft,
                         const mail::ByteSource& message) {
  TRY(submission_store.create(draft));
  mail::Account account(submission_store.context(), draft.account);
  TRY(add_to_list(account, draft.copy, options.max_per_account));
  return write_blob(submission_store.context().store(), draft.account, draft.copy, message,
                    {{.blob = draft.copy}});
}

bool is_draft(const Submission& it) { return it.state == State::draft; }

// Whatever this fails to remove is left to a worker or a scrub.
void withdraw(SubmissionStore& submission_store, const Submission& draft) {
  const Result<void> discarded = submission_store.discard(draft.id(), is_draft);
  mail::Account account(submission_store.context(), draft.account);
  if (failed_with(discarded, Errc::not_found)) (void)remove_from_list(account, draft.copy);
}

Result<void> prepare(SubmissionStore& submission_store, const Options& options, const Submission& draft,
                     const mail::ByteSource& message) {
  const Result<void> written = write_draft(submission_store, options, draft, message);
  if (written) return {};
  withdraw(submission_store, draft);
  const Error& error = written.error();
  return fail(error.code == Errc::outcome_unknown ? Errc::unavailable : error.code, error.message);
}

void make_known(mail::Context& context, const Submission& accepted) {
  Alarm::ring(context, queue_name(partition_of(accepted.copy.id)));
  mail::Account account(context, accepted.account);
  (void)note_acceptance(account, accepted.copy);  // It only guards against damage.
}

std::unexpected<Error> too_large_for(const Options& options) {
  return fail(Errc::too_large, fmt::format("a message has at most {} bytes", options.max_message_bytes));
}

}  // namespace

Result<Submission> submit(mail::Context& context, const Options& options, const mail::User& user,
                          const Envelope& envelope, std::string_view message, WallTime hold_until) {
  if (message.size() > options.max_message_bytes) return too_large_for(options);
  Result<Needs> checked;
  mail::run_cpu_heavy(message.size(), [&] { checked = check_mail(envelope, message); });
  const Needs needs = TRY(checked);
  const WallTime now = context.now();
  if (hold_until > now + longest_hold) return fail(Errc::invalid, "a mail is held for at most 366 days");
  const Submission model{.account = user.account,
                         .user = user.name,
                         .state = State::pending,
                         .sender = envelope.sender,
                         .recipients = without_repeats(envelope.recipients),
                         .needs = needs,
                         .created = now,
                         .hold_until = std::max(hold_until, now),
                         .due = std::max(hold_until, now)};
  return add_submission(context, options, model, message, mail::BlobId::draw(context.ports().random));
}

// A cleaner discards the draft before it touches the copy, and that makes the commit fail.
Result<Submission> add_submission(mail::Context& context, const Options& options, const Submission& model,
                                  std::string_view message, const mail::BlobId& id) {
  SubmissionStore submission_store(context);
  const Submission draft{.account = model.account,
                         .copy = {id, message.size(), context.limits().chunk_bytes},
                         .created = model.created,
                         .due = context.now() + options.draft_grace};
  TRY(prepare(submission_store, options, draft, [&](const mail::ByteSink& sink) { return sink(message); }));
  bool may_have_landed = false;
  Result<Submission> committed = submission_store.change(draft.id(), [&](Submission& it) -> Result<void> {
    if (it.state != State::draft) return fail(Errc::conflict, "it is no longer a draft");
    may_have_landed = true;
    const std::uint64_t generation = it.generation;
    it = model;
    it.generation = generation;
    it.copy = draft.copy;
    it.first_notice_uid = 0;
    return {};
  });
  if (committed) {
    make_known(context, *committed);
    return committed;
  }
  withdraw(submission_store, draft);
  if (!may_have_landed)
    return fail(Errc::unavailable, "the submission was not made: " + committed.error().message);
  return fail(Errc::outcome_unknown, fmt::format("cannot tell whether the submission {} was made: {}",
                                                 draft.id(), committed.error().message));
}

Result<mail::BlobId> draft_submission(mail::Context& context, const Options& options, const mail::User& user,
                                      const Envelope& envelope, const mail::ByteSource& message,
                                      Purpose purpose) {
  MailCheck check;
  std::uint64_t bytes = 0;
  TRY(message([&](std::string_view piece) -> Result<void> {
    bytes += piece.size();
    if (bytes > options.max_message_bytes) return too_large_for(options);
    Result<void> checked;
    mail::run_cpu_heavy(piece.size(), [&] { checked = check.feed(piece); });
    return checked;
  }));
  const Needs needs = TRY(check.finish(envelope));
  const WallTime now = context.now();
  const Submission draft{
      .account = user.account,
      .user = user.name,
      .copy = {mail::BlobId::draw(context.ports().random), bytes, context.limits().chunk_bytes},
      .sender = envelope.sender,
      .recipients = without_repeats(envelope.recipients),
      .needs = needs,
      .created = now,
      .hold_until = now,
      .due = now + options.draft_grace,
      .purpose = purpose};
  SubmissionStore submission_store(context);
  TRY(prepare(submission_store, options, draft, message));
  return draft.copy.id;
}

Result<bool> release_draft(mail::Context& context, const mail::BlobId& id) {
  const Result<Submission> released =
      SubmissionStore(context).change(id.hex(), [&](Submission& it) -> Result<void> {
        if (it.state == State::discarded) return no_such_submission();
        if (!is_draft(it)) return {};
        it.state = State::pending;
        it.due = context.now();
        return {};
      });
  TRY(tolerate(Errc::not_found, released));
  if (released) make_known(context, *released);
  return released.has_value();
}

Result<void> withdraw_draft(mail::Context& context, const mail::BlobId& id) {
  return unless_overtaken(SubmissionStore(context).discard(id.hex(), is_draft));
}

Result<Submission> cancel(mail::Context& context, const Options& options, const std::string& id) {
  SubmissionStore submission_store(context);
  const std::string canonical = TRY(canonical_id(id));
  Submission cancelled = TRY(submission_store.change(canonical, [&](Submission& it) -> Result<void> {
    if (it.state == State::discarded) return no_such_submission();
    // A draft too, since a commit that has timed out may yet make it pending.
    if (it.state == State::pending || it.state == State::draft)
      it.end(State::cancelled, context.now(), options.retention);
    if (it.state == State::cancelled) return {};
    return fail(Errc::conflict, fmt::format("too late: the submission's state is {}", name_of(it.state)));
  }));
  (void)submission_store.tidy(cancelled);  // Else a worker does.
  return cancelled;
}

Result<Submission> show(mail::Context& context, const std::string& id) {
  const std::string canonical = TRY(canonical_id(id));
  std::optional<Submission> found = TRY(SubmissionStore(context).records().find(canonical));
  if (found && found->state == State::draft)
    return fail(Errc::busy, "the submission may yet be made; cancel it to be sure");
  if (!found || !found->is_visible()) return no_such_submission();
  return *std::move(found);
}

Result<void> list(mail::Context& context, const Visitor& visit) {
  return SubmissionStore(context).records().for_each(
      [](const std::string&) { return true; },
      [&](const std::string&, const Submission& it) -> Result<void> {
        if (it.is_visible()) visit(it);
        return {};
      });
}

Result<void> list(mail::Context& context, const mail::AccountId& account, const Visitor& visit) {
  SubmissionStore submission_store(context);
  mail::Account owner(context, account);
  for (const mail::Blob& copy : TRY(read_submission_list(owner))) {
    const std::optional<Submission> found = TRY(submission_store.records().find_readable(copy.id.hex()));
    if (found && found->is_visible()) visit(*found);
  }
  return {};
}

Result<void> rebuild(mail::Context& context) {
  SubmissionStore submission_store(context);
  TRY(submission_store.records().rebuild([&](const std::string&, const Submission& it) -> Result<void> {
    TRY(submission_store.queue_of(it).add(SubmissionStore::entry_of(it)));
    return submission_store.tidy(it);
  }));
  return list(context, [](const Submission&) {});  // A walk drops the hints that have outlived their records.
}

}  // namespace restante::jobs::submissions
