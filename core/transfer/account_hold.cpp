#include "core/transfer/account_hold.h"

#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"

namespace restante::transfer {
namespace {

// A run that was killed while it deleted a mailbox has left that locked.
Result<void> outlast_deletions(mail::Account& account) {
  const Result<mail::Account::State> state = account.read_state();
  TRY(tolerate(Errc::corrupt, state));
  const bool is_locked =
      state && std::ranges::any_of(state->mailboxes, [&](const mail::MailboxEntry& it) {
        return it.lock.lifetime <= mail::deletion_lock && it.lock.keeps_out(account.context());
      });
  return is_locked ? sleep_for(mail::deletion_lock) : Result<void>();
}

}  // namespace

Result<void> AccountHold::with(mail::Account& account,
                               const std::function<Result<void>(AccountHold&)>& body) {
  const Instant deadline = deadline_in(2 * lifetime);
  mail::Lock found = TRY(account.read_header()).lock;
  for (; found.keeps_out(account.context()); found = TRY(account.read_header()).lock) {
    if (deadline_in(0s) >= deadline)
      return fail(Errc::busy, "another import or restore has locked the account");
    TRY(sleep_for(250ms));
  }
  // One that a killed run has taken under a fast clock would hold once more, when that time really comes.
  if (found.lifetime > 0s && found.holder != account.context().id()) (void)lock_account(account, 0s);
  TRY(outlast_deletions(account));
  TaskGroup renewal;
  AccountHold hold(account, renewal);
  Result<void> done = body(hold);
  renewal.cancel_and_join();
  if (hold.is_taken_) (void)lock_account(account, 0s);
  return done;
}

Result<void> AccountHold::take() {
  if (std::exchange(is_taken_, true)) return {};
  TRY(lock_account(account_, lifetime));
  tasks_.spawn([this] {
    while (sleep_for(lifetime / 3)) (void)lock_account(account_, lifetime);
  });
  return {};
}

}  // namespace restante::transfer
