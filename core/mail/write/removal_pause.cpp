#include "core/mail/write/removal_pause.h"

#include "core/mail/write/recovery.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr Duration lifetime = 5s;
constexpr Duration drain_patience = 3s;  // Then a writer is taken for dead.
constexpr Duration drain_poll = 5ms;

struct RemovalPause {
  static constexpr codec::Format format{"standstill", 1};
  static auto fields(auto& self) { return std::tie(self.id, self.since); }
  std::uint64_t id = 0;
  WallTime since;
};

// An intent does not tell a STORE from an EXPUNGE.
bool may_remove(const Intent& intent) { return intent.moves_from || intent.holdings.empty(); }

Result<void> drain(Account& account) {
  const Instant deadline = deadline_in(drain_patience);
  for (;;) {
    bool must_wait = false;
    for (const Intent& intent : TRY(account.list<Intent>(account_key::intents))) {
      if (!may_remove(intent)) continue;
      const bool is_late =
          deadline_in(0s) >= deadline || account.context().is_older(intent.renewed, drain_patience);
      if (is_late) TRY(resolve_intent(account, intent.id));
      must_wait = must_wait || !is_late;
    }
    if (!must_wait) return {};
    TRY(sleep_for(drain_poll));
  }
}

}  // namespace

Result<bool> with_removal_pause(Account& account, const std::function<Result<void>()>& look) {
  const FreeingSpace freeing;  // A full store can be moved to a larger one.
  const RemovalPause own{account.context().ports().random.next(), account.context().now()};
  Result<void> looked = account.update([&](AccountEdit& edit) -> Result<void> {
    edit.draft.put(removal_pause_key, own);
    return edit.header.closed ? fail(Errc::no_account, "the account is gone") : Result<void>();
  });
  if (looked) looked = drain(account);
  if (looked) looked = look();
  bool has_held = false;
  const Result<void> ended = account.update([&](AccountEdit& edit) -> Result<void> {
    has_held = TRY(edit.draft.find<RemovalPause>(removal_pause_key)).value_or(RemovalPause()).id == own.id;
    if (has_held) edit.draft.erase(removal_pause_key);
    return {};
  });
  TRY(looked);
  TRY(ended);
  return has_held;
}

Result<bool> pass_removal_pause(AccountEdit& edit, const Intent& intent) {
  if (!may_remove(intent)) return true;
  const std::optional<RemovalPause> removal_pause = TRY(edit.draft.find<RemovalPause>(removal_pause_key));
  if (!removal_pause) return true;
  if (!edit.context.is_older(removal_pause->since, lifetime)) return false;
  faults::probe<"mail.writer_breaks_removal_pause">();
  edit.draft.erase(removal_pause_key);
  return true;
}

}  // namespace restante::mail
