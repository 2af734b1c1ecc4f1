#include "tools/restante/store/accounts.h"

#include <fmt/format.h>

#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"

namespace restante::program {

Result<mail::Account> find_account(mail::Context& context, const std::string& name) {
  if (name != "#public") {
    const Result<mail::User> user = mail::Directory(context).find(name);
    if (!user) return fail(fmt::format("{:?}", name), user.error());
    return mail::Account(context, user->account);
  }
  mail::Account folders(context, mail::public_account);
  const Result<mail::AccountHeader> header = folders.read_header();
  if (failed_with(header, Errc::no_account)) return fail(Errc::not_found, "there are no public folders");
  TRY(header);
  return folders;
}

}  // namespace restante::program
