#include "core/mail/account/kicks.h"

namespace restante::mail {
namespace {

constexpr const char* kicks_key = "k";

struct Kicks {
  static constexpr codec::Format format{"kick count", 1};
  static auto fields(auto& self) { return std::tie(self.count); }

  std::uint64_t count = 0;
};

}  // namespace

Result<AccountStatus> read_status(Account& account) {
  ObjectView view = TRY(account.read({kicks_key}));
  AccountStatus status;
  status.header = TRY(codec::decode<AccountHeader>(view.keys[account_key::header]));
  if (view.keys.contains(kicks_key)) status.kicks = TRY(codec::decode<Kicks>(view.keys[kicks_key])).count;
  return status;
}

Result<void> kick_sessions(Account& account) {
  return account.update_durably([](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};  // That ends them too.
    const Kicks before = TRY(edit.draft.find<Kicks>(kicks_key)).value_or(Kicks());
    edit.draft.put(kicks_key, Kicks{before.count + 1});
    edit.is_news = true;
    return {};
  });
}

}  // namespace restante::mail
