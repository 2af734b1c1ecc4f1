#pragma once

#include "core/delivery/filtering/copies.h"
#include "core/delivery/filtering/outbox.h"

namespace restante::delivery {

// Carries out what scripts have decided for one message. On success all of it is durable.
//
//   After       Durable                          If the writer dies here, the MTA tries again, and then
//   1 draft     what is to be sent, as drafts    nothing has happened twice
//   2 store     and the copies                   the copies are made twice, as without a script
//   3 send      and the submissions, due         nothing is sent twice; see Outbox
//   4 pipe      and the programs' jobs           the programs run twice
//   5 remember  and what `duplicate` has seen    the message is a duplicate, as all has been done for it
//
// What cannot be done at all is known before step 2, so the message can be kept instead, with a field that
// says why. Only a pipe can fail later, and has the message kept then. Mail that bounces sends nothing.
class Execution : Pinned {
 public:
  // Unless the host `is_current`, it comes from a cache. Then Errc::conflict means that it was outdated, and
  // that nothing has been done.
  Execution(ScriptHost& host, bool is_current, sieve::Message& message, const sieve::Situation& situation,
            mail::HistoryEvent event)
      : host_(host),
        is_current_(is_current),
        message_(message),
        situation_(situation),
        event_(std::move(event)),
        outbox_(host, message, situation) {}

  // A keep goes to the mailbox `home` if there is one. For an event in IMAP it does nothing.
  //   Refusal::rejected  A script has said so.
  Result<void> run(const sieve::Outcome& outcome, const std::string& home = mail::inbox_name);

  const std::vector<std::string>& failures() const { return failures_; }  // For the user.
  mail::Uid first_uid() const { return first_uid_; }                      // 0 if no copy was made.

 private:
  mail::HistoryEvent delivery_event() const;
  Result<void> make_current();
  Result<Target> target_for(const sieve::Filing& filing);
  Result<void> plan_copy(const sieve::Action& action, const std::string& home);
  Result<void> plan_mail(const sieve::Action& action, bool is_only_copy);
  void note_failure(const sieve::Action& action, std::string_view what);
  void keep_instead(const sieve::Action& action);
  Result<void> store();
  Result<void> account_for_absence(std::span<const sieve::Action> actions);
  Result<void> store(std::span<const Copy> group);
  Result<void> store_elsewhere(std::span<const Copy> group, const Error& error);
  Result<void> store_in_inbox(const sieve::HeaderBytes& header);
  Result<void> file_copy_of(const sieve::Action& sent);
  Result<bool> pipe(const sieve::Action& action);

  ScriptHost& host_;
  bool is_current_;
  sieve::Message& message_;
  const sieve::Situation& situation_;
  mail::HistoryEvent event_;
  Outbox outbox_;
  std::vector<Copy> copies_;
  std::vector<std::string> failures_;
  bool has_inbox_copy_ = false;
  mail::Uid first_uid_ = 0;
};

}  // namespace restante::delivery
