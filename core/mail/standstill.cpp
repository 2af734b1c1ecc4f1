#include "core/mail/standstill.h"

#include "core/mail/recovery.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr Duration lifetime = 5s;
constexpr Duration drain_patience = 3s;  // Then a writer is taken for dead.
constexpr Duration drain_poll = 5ms;

struct Standstill {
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

Result<bool> with_standstill(Account& account, const std::function<Result<void>()>& look) {
  const Standstill own{account.context().ports().random.next(), account.context().now()};
  Result<void> looked = account.update([&](AccountEdit& edit) -> Result<void> {
    edit.draft.put(standstill_key, own);
    return edit.header.closed ? fail(Errc::closed, "the account is gone") : Result<void>();
  });
  if (looked) looked = drain(account);
  if (looked) looked = look();
  bool has_held = false;
  const Result<void> ended = account.update([&](AccountEdit& edit) -> Result<void> {
    has_held = TRY(edit.draft.find<Standstill>(standstill_key)).value_or(Standstill()).id == own.id;
    if (has_held) edit.draft.erase(standstill_key);
    return {};
  });
  TRY(looked);
  TRY(ended);
  return has_held;
}

Result<bool> pass_standstill(AccountEdit& edit, const Intent& intent) {
  if (!may_remove(intent)) return true;
  const std::optional<Standstill> standstill = TRY(edit.draft.find<Standstill>(standstill_key));
  if (!standstill) return true;
  if (!edit.context.is_older(standstill->since, lifetime)) return false;
  faults::probe<"mail.writer_breaks_standstill">();
  edit.draft.erase(standstill_key);
  return true;
}

}  // namespace restante::mail
