#include "core/transfer/grants.h"

#include <fmt/core.h>

#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"

namespace restante::transfer {
namespace {

// "c" and "d" are the letters of RFC 2086, which servers list beside those that have replaced them.
std::string known_letters(std::string_view rights) {
  std::string letters;
  for (const char letter : mail::Rights::letters) {
    if (rights.contains(letter) || (letter == 'k' && rights.contains('c')) ||
        (letter == 't' && rights.contains('d') && !rights.contains('e')))
      letters += letter;
  }
  return letters;
}

Result<bool> is_granted(mail::Account& account, const mail::MailboxEntry& entry, const std::string& grantee,
                        std::string_view letters) {
  mail::AccountId id = mail::anyone;
  if (grantee != "anyone") {
    const Result<mail::User> user = mail::Directory(account.context()).find(grantee);
    TRY(tolerate(Errc::invalid, tolerate(Errc::not_found, user)));
    if (user) id = user->account;
  }
  const mail::Rights rights = rights_on(account.id(), entry, id);
  return std::ranges::all_of(letters, [&](char letter) { return rights.has(letter); });
}

}  // namespace

Result<void> check_grants(mail::Account& account, const mail::MailboxId& mailbox,
                          std::span<const Grant> grants, Report& report) {
  if (grants.empty()) return {};
  const mail::MailboxEntry entry = TRY(account.read_entry(mailbox));
  for (const Grant& grant : grants) {
    const std::string grantee = grant.grantee == "authenticated" ? "anyone" : grant.grantee;
    const std::string letters = known_letters(grant.rights);
    if (letters.empty()) continue;
    if (grantee.starts_with('-') || grantee.starts_with('$') || grantee.starts_with('!')) {
      report.shortfall(entry.name,
                       fmt::format("its ACL has {:?} with {} there; there are no groups and no negative "
                                   "rights here, so give each user theirs with SETACL",
                                   grantee, letters));
    } else if (!TRY(is_granted(account, entry, grantee, letters))) {
      report.shortfall(
          entry.name,
          fmt::format("{:?} has the rights {} there and not here; give them with SETACL", grantee, letters));
    }
  }
  return {};
}

}  // namespace restante::transfer
