#include "core/mail/account/kicks.h"

#include "core/mail/account/directory.h"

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

Result<void> count_kick(AccountEdit& edit) {
  if (edit.header.closed) return {};  // That ends them too.
  const Kicks before = TRY(edit.draft.find<Kicks>(kicks_key)).value_or(Kicks());
  edit.draft.put(kicks_key, Kicks{before.count + 1});
  edit.is_news = true;
  return {};
}

Result<void> kick_sessions(Account& account) {
  std::string name;
  TRY(account.update_durably([&](AccountEdit& edit) {
    name = edit.header.name;
    return count_kick(edit);
  }));
  signal_sessions(account.context(), name);
  return {};
}

Result<ObjectId> session_signal(Context& context, const std::string& name) {
  return Directory(context).shard_of(name);
}

void signal_sessions(Context& context, const std::string& name) {
  context.in_background("notify", [&context, name]() -> Result<void> {
    return context.store().notify(TRY(session_signal(context, name)));
  });
}

}  // namespace restante::mail
