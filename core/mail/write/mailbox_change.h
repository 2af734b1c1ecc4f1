#pragma once

#include "core/mail/mailbox/mailbox.h"
#include "core/mail/write/intents.h"

namespace restante::mail {

// Every change of a mailbox. Account, blobs and head are separate objects, so a crash, a pause or a timeout
// can fall between any two steps:
//
//   After        Durable                 A reader sees                 Who cleans up
//   0 fence      nothing                 nothing                       nobody
//   1 announce   intent, reservation     a partial entry in the log    resolve_intent()
//   2 hold       and chunks or holders   the same                      resolve_intent(), which releases them
//   3 commit     and the head            the change                    resolve_intent(), which keeps them
//   4 follow     and the follow-up, if any  that too                      the same, which completes it
//   5 record     log entry, usage        the change, named in the log  nobody
//
// A cleaner revokes the intent and then raises the mailbox's fence. The commit needs the fence to stand where
// it stood *before* the intent was last seen open. So it lands before the cleaner looks, or never.
//
// All steps are deferred: sync the store before telling anyone.
class MailboxChange : Pinned {
 public:
  MailboxChange(Context& context, const MailboxRef& ref);
  // Unless the commit has succeeded, cleans up in the background.
  ~MailboxChange();

  // Say here what the change adds, before announcing it.
  Intent& intent() { return intent_; }
  // Steps 0 and 1. Repeat it as a blob grows, each time before writing the new chunk.
  Result<void> announce(Admission admission = Admission::within_quota, const Leeway& leeway = {},
                        const Premise& premise = nullptr);
  // From within the commit, for the change log.
  void note_originals(Originals originals) { originals_ = std::move(originals); }
  // Steps 3 to 5. Where nothing depends on step 5, it follows in the background.
  Result<void> commit(const Mailbox::Edit& edit, Effect effect = Effect::writes);

 private:
  Result<void> commit_behind_fence(const Mailbox::Edit& edit, Effect effect);

  Context& context_;
  Account account_;
  Mailbox mailbox_;
  Intent intent_;
  std::optional<Originals> originals_;
  std::uint64_t fence_ = 0;
  ModSeq registered_ = 0;
  bool may_be_open_ = false;
};

}  // namespace restante::mail
