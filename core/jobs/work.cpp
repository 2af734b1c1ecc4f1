#include "core/jobs/work.h"

#include "core/jobs/plan.h"
#include "core/jobs/upkeep.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/expunge.h"
#include "core/repair/purge.h"

namespace restante::jobs {
namespace {

// A mailbox or an account that has gone meanwhile is work done.
Result<void> unless_gone(const auto& result) {
  return tolerate(Errc::no_account, tolerate(Errc::not_found, result));
}

Result<void> expunge_targets(mail::Context& context, const Plan& plan) {
  for (const Target& target : plan.targets) {
    for (const mail::UidSet& batch : target.uids.split(context.limits().batch_edits())) {
      TRY(sleep_for(0s));
      TRY(unless_gone(expunge(context, {plan.account, target.mailbox}, batch, mail::Expunge::all)));
    }
  }
  return {};
}

Result<void> delete_target(mail::Context& context, const Plan& plan) {
  const Target& target = plan.targets.at(0);
  mail::Account account(context, plan.account);
  const Result<void> deleted = delete_mailbox_if_unchanged(account, target.mailbox, target.modseq);
  if (!failed_with(deleted, Errc::conflict)) return unless_gone(deleted);
  // Only a higher MODSEQ is final. A write that is under way may come to nothing, and a rival runner then
  // succeed.
  const mail::MailboxView view = TRY(mail::MailboxView::open(context, {plan.account, target.mailbox}));
  return fail(view.header().modseq > target.modseq ? Errc::conflict : Errc::busy, deleted.error().message);
}

Result<void> purge_account(const JobContext& job_context, const Plan& plan) {
  const mail::NameRecord entry = TRY(mail::Directory(job_context.context).read_entry(plan.request.user));
  if (entry.account != plan.account || entry.state == mail::NameRecord::State::purged) {
    const Result<mail::User> renamed = mail::Directory(job_context.context).find_by_account(plan.account);
    if (!renamed) return tolerate(Errc::not_found, renamed);
    return fail(Errc::invalid, "the account has been renamed to " + renamed->name);
  }
  return repair::purge_entry(job_context.context, job_context.object_owners, plan.request.user, entry);
}

// A guard that fails inside the work is no drift.
Result<void> without_drift(Result<void> result) {
  if (failed_with(result, Errc::conflict)) result.error().code = Errc::busy;
  return result;
}

}  // namespace

//   After       Durable                    A runner that takes over
//   1 check     nothing                    checks again
//   2 confirm   the checkpoint, confirmed  goes on with 3
//   3 remove    any part of the plan       the same
//
// Only the job's current runner can confirm. So once one has ended it as drifted, no earlier one removes
// anything.
Result<void> carry_out(const JobContext& job_context, const Options& options, const Plan& plan,
                       Checkpoint& checkpoint, const Save& save) {
  const FreeingSpace freeing(frees_space(plan.request.kind));
  if (!removes_mail(plan.request.kind)) return keep_up(job_context, options, plan, checkpoint, save);
  if (!checkpoint.is_confirmed) {
    TRY(check_plan(job_context.context, plan));
    checkpoint = {.is_confirmed = true, .accounts = 1};
    TRY(save(checkpoint));
  }
  switch (plan.request.kind) {
    case Kind::expunge:
      return without_drift(expunge_targets(job_context.context, plan));
    case Kind::mailbox_delete:
      return delete_target(job_context.context, plan);
    case Kind::purge:
      return without_drift(purge_account(job_context, plan));
    default:
      return fail(Errc::unsupported, "this program does not know the kind of the job");
  }
}

}  // namespace restante::jobs
