// The input is a list of users, each kind of Dovecot's settings, and an ACL with an entry on each line.

#include "core/mail/account/account_name.h"
#include "core/migrate/dovecot/databases.h"
#include "core/migrate/dovecot/global_acl.h"
#include "core/migrate/rights.h"
#include "core/migrate/user_list.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

Result<void> check_flattened_acl(std::string_view text) {
  std::vector<transfer::Grant> grants;
  std::string offered;
  for (int count = 0; !text.empty() && count < 100; ++count) {
    std::string_view rights = take_until(text, '\n');
    const transfer::Grant& grant = grants.emplace_back(std::string(take_until(rights, ' ')), "");
    grants.back().rights = rights;
    if (!grant.grantee.starts_with('-')) offered += rights;
  }
  const migrate::FlatAcl acl =
      TRY(migrate::flatten(grants, "kim", [](const std::string& group) { return std::set{group + "er"}; }));
  for (const auto& [user, rights] : acl.users) {
    if ((acl.anyone.bits & ~rights.bits) != 0 ||
        rights.text().find_first_not_of(offered) != std::string::npos)
      return fail(Errc::corrupt, user + " has gained a right");
  }
  return {};
}

}  // namespace

Result<void> old_site(std::string_view input) {
  namespace dovecot = migrate::dovecot;
  TRY(tolerate(Errc::invalid, migrate::parse_user_list(input, [](const std::string& name) {
                 return mail::canonical_account_name(name)
                            ? Result<void>()
                            : fail(Errc::corrupt, "a list has given what is no name");
               })));
  const dovecot::Settings file = dovecot::Settings::parse_file(input);
  TRY(tolerate(Errc::invalid, dovecot::SqlLogins::of(file)));
  TRY(tolerate(Errc::invalid, dovecot::LdapLogins::of(file)));
  (void)dovecot::Settings::parse(input).sections("passdb");
  (void)dovecot::Departure::parse(input);
  (void)dovecot::global_grants(input, "Shared/kim/Team");
  return check_flattened_acl(input);
}

}  // namespace restante::fuzz
