#include "core/mail/write/mailbox_change.h"

#include "core/coord/interruption.h"
#include "core/mail/write/follow_up.h"
#include "core/mail/write/recovery.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {
constexpr int max_fence_changes = 16;
}

MailboxChange::MailboxChange(Context& context, const MailboxRef& ref)
    : context_(context),
      account_(context, ref.account),
      mailbox_(context, ref),
      intent_{.id = IntentId::draw(context.ports().random), .mailbox = ref.id} {}

MailboxChange::~MailboxChange() {
  if (!may_be_open_) return;
  context_.in_background("clean up", [account = account_, intent = std::move(intent_)]() mutable {
    return resolve_own_intent(account, intent);
  });
}

Result<void> MailboxChange::announce(Admission admission, const Leeway& leeway, const Premise& premise) {
  const bool renewal = may_be_open_;
  if (!renewal) {
    const MailboxHeader header = TRY(mailbox_.recall_header());
    fence_ = header.fence;
    intent_.uid_floor = header.uid_next;
  }
  intent_.renewed = context_.now();
  if (intent_.event) {
    intent_.event->time = intent_.renewed;
    if (intent_.event->actor == Actor()) intent_.event->actor = context_.actor();
  }
  Announced learnt;
  Result<void> announced = announce_intent(account_, intent_, admission, renewal, learnt, leeway, premise);
  registered_ = learnt.registered;
  may_be_open_ = renewal || announced || failed_with(announced, Errc::outcome_unknown);
  if (learnt.check_intents) {
    context_.in_background("recover", [account = account_]() mutable {
      return resolve_old_intents(account, account.context().limits().grace);
    });
  }
  return announced;
}

Result<void> MailboxChange::commit(const Mailbox::Edit& edit, Effect effect) {
  INVARIANT(may_be_open_);
  TRY(coord::may_be_interrupted<"mail.before_commit">());
  Outcome outcome;
  Messages added;
  std::vector<Message> discarded;
  TRY(commit_behind_fence(
      [&](MailboxEdit& making) -> Result<void> {
        TRY(check_not_put_back(mailbox_.ref(), making.header(), registered_));
        TRY(edit(making));
        outcome = {making.header().modseq, making.header().counts().usage,
                   making.touched() | making.touched_by_range(), making.concerned(), originals_};
        discarded = making.discarded();
        added = making.added();
        return {};
      },
      effect));
  TRY(coord::may_be_interrupted<"mail.after_commit">());
  if (TRY(follow_commit(account_, intent_, added, discarded)) == FollowUp::originals_kept) {
    return fail(Errc::cancelled, "a copy was removed before its move was complete");
  }
  TRY(coord::may_be_interrupted<"mail.before_record">());
  // A cleaner that found this delivery still open would bring back a copy that the user has expunged.
  const bool must_record = !intent_.also_into.empty();
  if (must_record || effect == Effect::removes || intent_.moves_from) {
    const Result<void> recorded = record_intent(account_, intent_.id, outcome);
    may_be_open_ = !recorded;
    return must_record ? recorded : Result<void>();
  }
  may_be_open_ = false;
  context_.in_background("record",
                         [account = account_, id = intent_.id, outcome = std::move(outcome)]() mutable {
                           return record_intent(account, id, outcome, account.context().limits().linger);
                         });
  return {};
}

// The fence is for the whole mailbox, so it may have been raised against someone else.
Result<void> MailboxChange::commit_behind_fence(const Mailbox::Edit& edit, Effect effect) {
  for (int changes = 0; changes < max_fence_changes; ++changes) {
    Result<void> committed = mailbox_.commit(fence_, edit, effect);
    if (!failed_with(committed, Errc::conflict)) return committed;
    faults::probe<"mail.writer_meets_raised_fence">();
    fence_ = TRY(mailbox_.recall_header()).fence;
    TRY(confirm_intent(account_, intent_.id));
  }
  return fail(Errc::busy, "the mailbox's fence keeps rising");
}

}  // namespace restante::mail
