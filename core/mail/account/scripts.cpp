#include "core/mail/account/scripts.h"

#include <fmt/core.h>

namespace restante::mail {
namespace {

std::string script_key(const std::string& name) { return hashed_key(account_key::scripts, name); }

std::unexpected<Error> no_such_script() { return fail(Errc::not_found, "there is no such script"); }

Result<void> change_scripts(Account& account, const Account::Edit& change) {
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    ++edit.header.filing;
    return change(edit);
  });
}

void set_active(AccountHeader& header, const std::string& name) {
  header.active_script = name;
  header.has_lost_active_script = false;
}

Result<StoredScript> get_script(AccountEdit& edit, const std::string& name) {
  std::optional<StoredScript> script = TRY(edit.draft.find<StoredScript>(script_key(name)));
  if (!script) return no_such_script();
  return *std::move(script);
}

}  // namespace

Result<Scripts> list_scripts(Account& account) {
  ObjectView view = TRY(account.read({}, {{.prefix = account_key::scripts}}));
  Scripts scripts;
  scripts.all = TRY(codec::decode_all<StoredScript>(view.pages.front().entries));
  scripts.active = TRY(codec::decode<AccountHeader>(view.keys[account_key::header])).active_script;
  std::ranges::sort(scripts.all, {}, &StoredScript::name);
  return scripts;
}

Result<std::string> read_script(Account& account, const std::string& name) {
  const std::string key = script_key(name);
  const KeyValues found = TRY(account.read({key})).keys;
  if (!found.contains(key)) return no_such_script();
  return TRY(codec::decode<StoredScript>(found.at(key))).text;
}

Result<void> check_room_for_script(std::span<const StoredScript> all, const std::string& name,
                                   std::uint64_t bytes) {
  std::size_t others = 0;
  for (const StoredScript& other : all) {
    if (other.name == name) continue;
    ++others;
    bytes += other.text.size();
  }
  if (others < max_scripts && bytes <= max_bytes_of_scripts) return {};
  return fail(Errc::too_large, fmt::format("an account has at most {} scripts, with {} bytes in all",
                                           max_scripts, max_bytes_of_scripts));
}

Result<void> put_script(Account& account, const StoredScript& script, bool activates) {
  return change_scripts(account, [&](AccountEdit& edit) -> Result<void> {
    TRY(check_room_for_script(TRY(edit.draft.list<StoredScript>(account_key::scripts)), script.name,
                              script.text.size()));
    edit.draft.put_uncached(script_key(script.name), script);
    if (activates) set_active(edit.header, script.name);
    return {};
  });
}

Result<void> activate_script(Account& account, const std::string& name) {
  return change_scripts(account, [&](AccountEdit& edit) -> Result<void> {
    if (!name.empty()) TRY(get_script(edit, name));
    set_active(edit.header, name);
    return {};
  });
}

Result<void> rename_script(Account& account, const std::string& from, const std::string& to) {
  return change_scripts(account, [&](AccountEdit& edit) -> Result<void> {
    StoredScript script = TRY(get_script(edit, from));
    if (TRY(edit.draft.find<StoredScript>(script_key(to))))
      return fail(Errc::exists, "a script has that name already");
    script.name = to;
    edit.draft.erase(script_key(from));
    edit.draft.put_uncached(script_key(to), script);
    if (edit.header.active_script == from) edit.header.active_script = to;
    return {};
  });
}

Result<void> remove_script(Account& account, const std::string& name) {
  const FreeingSpace freeing;
  return change_scripts(account, [&](AccountEdit& edit) -> Result<void> {
    TRY(get_script(edit, name));
    if (edit.header.active_script == name) return fail(Errc::conflict, "the active script cannot be removed");
    edit.draft.erase(script_key(name));
    return {};
  });
}

Result<void> add_missing_scripts(Account& account, const Scripts& scripts) {
  if (scripts.all.empty()) return {};
  return change_scripts(account, [&](AccountEdit& edit) -> Result<void> {
    for (const StoredScript& script : scripts.all) {
      if (!TRY(edit.draft.find<StoredScript>(script_key(script.name))))
        edit.draft.put_uncached(script_key(script.name), script);
    }
    const AccountHeader& header = edit.header;
    if (header.has_lost_active_script || (header.active_script.empty() && !header.has_lost_settings))
      set_active(edit.header, scripts.active);
    return {};
  });
}

}  // namespace restante::mail
