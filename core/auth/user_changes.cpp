#include "core/auth/user_changes.h"

#include "core/auth/secrets/app_passwords.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/kicks.h"
#include "core/mail/account/renaming.h"
#include "core/wire/imap_text.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_app_passwords = 32;
constexpr std::size_t max_label_bytes = 64;

using LoginChange = std::function<Result<void>(mail::LoginSettings&)>;

Result<mail::Account> change_login(Users& users, std::string_view name, const LoginChange& change) {
  const mail::User user = TRY(users.find_account(name));
  TRY(mail::Directory(users.context()).amend(user.name, [&](mail::NameRecord& entry) {
    return change(entry.login);
  }));
  return mail::Account(users.context(), user.account);
}

}  // namespace

Result<void> set_disabled(Users& users, std::string_view name, bool is_disabled) {
  mail::Account account = TRY(change_login(users, name, [&](mail::LoginSettings& login) -> Result<void> {
    login.is_disabled = is_disabled;
    return {};
  }));
  return is_disabled ? kick_sessions(account) : Result<void>();
}

Result<std::string> add_app_password(Users& users, std::string_view name, const std::string& label) {
  if (label.empty() || label.size() > max_label_bytes || !wire::is_utf8(label) ||
      std::ranges::any_of(label, is_control))
    return fail(Errc::invalid, "a label is one line of up to 64 bytes of UTF-8");
  std::string password = draw_app_password(users.context().ports().random);
  TRY(change_login(users, name, [&](mail::LoginSettings& login) -> Result<void> {
    if (login.app_passwords.contains(label))
      return fail(Errc::exists, "an app password has that label already");
    if (login.app_passwords.size() == max_app_passwords)
      return fail(Errc::too_large, "a user has at most 32 app passwords");
    login.app_passwords[label] = {digest_of_app_password(password), users.context().now()};
    return {};
  }));
  return password;
}

Result<void> revoke_app_password(Users& users, std::string_view name, const std::string& label) {
  mail::Account account = TRY(change_login(users, name, [&](mail::LoginSettings& login) -> Result<void> {
    if (login.app_passwords.erase(label) == 0) return fail(Errc::not_found, "no app password has that label");
    return {};
  }));
  const Result<void> kicked = kick_sessions(account);
  return kicked ? kicked : fail("it is revoked, but its sessions go on until `session kick`", kicked.error());
}

Result<std::pair<std::string, mail::User>> rename_user(Users& users, std::string_view from,
                                                       std::string_view to) {
  mail::Directory directory(users.context());
  // A bare name that has an entry may be that of a rename which is being repeated.
  std::string old_name = TRY(directory.stored_name(from));
  if (const mail::NameRecord entry = TRY(directory.read_entry(old_name));
      entry.state == mail::NameRecord::State::purged && !entry.successor)
    old_name = TRY(directory.stored_name(TRY(users.with_default_domain(old_name))));
  const std::string new_name =
      TRY(directory.stored_name(TRY(users.with_default_domain(TRY(mail::canonical_account_name(to))))));
  // A rename that has begun may have moved the user's own alias there.
  if (TRY(directory.read_entry(new_name)).state != mail::NameRecord::State::active) {
    TRY(users.check_domain_of(new_name));
    TRY(users.check_is_no_alias(new_name, old_name));
  }
  TRY(rename_account(users.context(), old_name, new_name));
  return std::pair(old_name, TRY(directory.find(new_name)));
}

}  // namespace restante::auth
