#include "tools/restante/store/accounts.h"

#include <fmt/format.h>

#include "core/mail/sharing/sharing.h"

namespace restante::program {

Result<std::optional<mail::Account>> look_for_account(mail::Context& context, const Settings& settings,
                                                      const std::string& name) {
  if (name != "#public") {
    const Result<auth::KnownUser> user = auth::Users(context, settings.server.auth).look_up(name);
    if (!user) return fail(fmt::format("{:?}", name), user.error());
    return user->account.transform([&](const mail::AccountId& id) { return mail::Account(context, id); });
  }
  mail::Account folders(context, mail::public_account);
  const Result<mail::AccountHeader> header = folders.read_header();
  TRY(tolerate(Errc::no_account, header));
  return header ? std::optional(folders) : std::nullopt;
}

Result<mail::Account> find_account(mail::Context& context, const Settings& settings,
                                   const std::string& name) {
  if (std::optional<mail::Account> account = TRY(look_for_account(context, settings, name))) return *account;
  return fail(Errc::not_found, name == "#public" ? "there are no public folders" : name + " has no mail yet");
}

}  // namespace restante::program
