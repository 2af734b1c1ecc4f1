#include "core/mail/mailbox_change.h"

#include "core/mail/recovery.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr int max_fence_changes = 16;

}  // namespace

MailboxChange::MailboxChange(Context& context, const MailboxRef& ref)
    : context_(context),
      account_(context, ref.account),
      mailbox_(context, ref),
      intent_{.id = IntentId::draw(context.ports().random), .mailbox = ref.id} {}

MailboxChange::~MailboxChange() {
  if (!may_be_open_) return;
  context_.in_background("clean up", [&context = context_, account = mailbox_.ref().account,
                                      id = intent_.id] { return resolve_intent(context, account, id); });
}

Result<void> MailboxChange::announce(std::vector<Blob> blobs) {
  const bool renewal = may_be_open_;
  if (!renewal) {
    const MailboxHeader header = TRY(mailbox_.recall_header());
    fence_ = header.fence;
    intent_.uid_floor = header.uid_next;
  }
  intent_.blobs = std::move(blobs);
  intent_.renewed = context_.ports().clock.wall();

  bool check_intents = false;
  Result<void> announced = account_.announce(intent_, renewal, check_intents);
  may_be_open_ = renewal || announced || failed_with(announced, Errc::outcome_unknown);
  if (check_intents) {
    context_.in_background("recover", [&context = context_, account = mailbox_.ref().account] {
      return resolve_old_intents(context, account, context.limits().grace);
    });
  }
  return announced;
}

Result<void> MailboxChange::commit(const Mailbox::Edit& edit) {
  INVARIANT(may_be_open_);
  Account::Outcome outcome;
  TRY(commit_behind_fence([&](MailboxEdit& making) -> Result<void> {
    TRY(edit(making));
    outcome = {making.header().modseq, making.header().usage, making.touched()};
    return {};
  }));
  may_be_open_ = false;
  context_.in_background("record", [account = account_, id = intent_.id, outcome = std::move(outcome),
                                    linger = context_.limits().linger]() mutable {
    return account.record(id, outcome, linger);
  });
  return {};
}

// The fence is for the whole mailbox, so it may have been raised against someone else.
Result<void> MailboxChange::commit_behind_fence(const Mailbox::Edit& edit) {
  for (int changes = 0; changes < max_fence_changes; ++changes) {
    Result<void> committed = mailbox_.commit(fence_, edit);
    if (!failed_with(committed, Errc::conflict)) return committed;
    faults::probe<"mail.writer_meets_raised_fence">();
    fence_ = TRY(mailbox_.recall_header()).fence;
    TRY(account_.confirm(intent_.id));
  }
  return fail(Errc::busy, "the mailbox's fence keeps rising");
}

}  // namespace restante::mail
