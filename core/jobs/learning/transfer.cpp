// The jobs are written before the move, since from its commit on anyone can expunge the mail. They are held
// back until it has ended, so that a refused move teaches nothing.

#include "core/jobs/learning/transfer.h"

#include "core/jobs/learning/batch.h"
#include "core/jobs/learning/rules.h"
#include "core/mail/mailbox/mailbox_view.h"

namespace restante::jobs::learning {
namespace {

// After any other error the mail may have moved, and then the client has nothing left to move again.
bool is_refusal(const Error& error) {
  return error.code == Errc::over_quota || error.code == Errc::not_found || error.code == Errc::no_account;
}

mail::UidSet highest(const mail::UidSet& uids, std::uint32_t most) {
  std::uint64_t left = most;
  for (auto range = uids.ranges().rbegin(); range != uids.ranges().rend(); ++range) {
    const std::uint64_t size = range->second - range->first + 1ULL;
    if (size >= left) return uids & mail::UidSet::from(static_cast<mail::Uid>(range->second - left + 1));
    left -= size;
  }
  return uids;
}

}  // namespace

Result<mail::Copies> transfer_and_teach(mail::Context& context, const Options& options,
                                        const mail::MailboxRef& from, const mail::UidSet& uids,
                                        const mail::MailboxRef& to, const Transfer& transfer) {
  if (!options.teaches() || uids.empty()) return transfer(uids);
  const mail::MailboxEntry source = TRY(mail::Account(context, from.account).read_entry(from.id));
  const mail::MailboxEntry target = TRY(mail::Account(context, to.account).read_entry(to.id));
  const std::optional<Lesson> lesson = lesson_of(options, source, target);
  if (!lesson) return transfer(uids);

  mail::MailboxView view = TRY(mail::MailboxView::open(context, from));
  const mail::UidSet present = uids & view.uids();  // So that no later arrival moves without a job.
  // The jobs belong to the account of the Junk mailbox.
  Batch batch(context, options, lesson == Lesson::spam ? to.account : from.account, {.lesson = *lesson});
  for (const auto& [uid, message] : TRY(view.read(highest(present, options.messages_per_move))))
    batch.add(uid, message.blob.size, bytes_of(context.store(), from.account, message.blob));
  TRY(batch.hold());
  Result<mail::Copies> copies = transfer(present);
  batch.release(
      [&](mail::Uid uid) { return copies ? copies->uids.contains(uid) : !is_refusal(copies.error()); });
  if (copies && copies->uids.size() > batch.size()) {
    context.ports().log.warn(
        "learning_skipped",
        {{"account", from.account.hex()}, {"messages", std::to_string(copies->uids.size() - batch.size())}});
  }
  return copies;
}

}  // namespace restante::jobs::learning
