// Where Dovecot finds its users, and how they log in.

#include <fmt/format.h>

#include "core/auth/sources/profile.h"
#include "core/migrate/dovecot/databases.h"
#include "core/migrate/dovecot/userdb.h"
#include "io/text.h"
#include "tools/restante/migrate/translation.h"

namespace restante::program {
namespace {

namespace dovecot = migrate::dovecot;

Result<void> add_sql(Translation& it, const std::string& path, const dovecot::Settings& file) {
  const dovecot::SqlLogins sql = TRY(dovecot::SqlLogins::of(file));
  it.config.set_text("auth.default_scheme", sql.default_scheme);
  it.config.set_text("auth.sql.url", sql.url);
  if (!sql.password.empty())
    it.config.set_text("auth.sql.password_file", "/etc/restante/sql-password",
                       "Put the password of " + path + " there.");
  it.config.set_text("auth.sql.user_query", sql.user_query);
  if (file.get("user_query").contains("quota") && !sql.user_query.contains("quota"))
    it.gaps.push_back(
        path + ": the quotas come along once; for later changes, add the column quota_rule to user_query");
  return {};
}

Result<void> add_ldap(Translation& it, const std::string& path, const dovecot::Settings& file) {
  const dovecot::LdapLogins ldap = TRY(dovecot::LdapLogins::of(file));
  if (ldap.attributes.contains("password")) it.config.set_text("auth.default_scheme", ldap.default_scheme);
  it.config.set_value("auth.ldap.url", toml_list(ldap.urls));
  if (!ldap.has_tls &&
      std::ranges::any_of(ldap.urls, [](const std::string& url) { return url.starts_with("ldap:"); }))
    it.config.set_value("auth.ldap.allow_plaintext", "true", "As Dovecot has it.");
  it.config.set_text("auth.ldap.base", ldap.base);
  it.config.set_text("auth.ldap.bind_dn", ldap.bind_dn);
  if (!ldap.bind_dn.empty())
    it.config.set_text("auth.ldap.password_file", "/etc/restante/ldap-password",
                       "Put dnpass of " + path + " there.");
  it.config.set_text("auth.ldap.user_filter", ldap.user_filter);
  for (const auto& [field, attribute] : ldap.attributes)
    it.config.set_text("auth.ldap.fields." + field, attribute);
  return {};
}

// The hashes of a file come into the store, unless it says what only a source can.
Result<void> add_passwd_file(Translation& it, const std::string& arguments) {
  const auto file = dovecot::PasswdFileArguments::parse(arguments);
  if (file.path.contains('%') ||
      !it.dovecot.tools().output_of({"grep", "-qE", "^[^#].*[: ]allow_(real_)?nets=", "--", file.path}))
    return {};
  if (file.name_format != "%u" && file.name_format != "%Lu")
    return fail(Errc::invalid, "it has allow_nets, and a username_format");
  it.config.set_text("auth.passwd_file", file.path,
                     "For its allow_nets. The server's user must be able to read it.");
  it.config.set_text("auth.default_scheme", file.scheme);
  return {};
}

Result<void> add_passdb(Translation& it, const std::string& passdb, bool is_alone) {
  const dovecot::Settings& settings = it.dovecot.imap();
  const std::string driver = settings.get(passdb + "driver");
  const std::string arguments = settings.get(passdb + "args");
  if (settings.is_on(passdb + "master"))
    return fail(Errc::invalid, "add its master users with `user add`, and list them in auth.master_users");
  if (driver == "pam" || driver == "passwd" || driver == "shadow")
    return fail(Errc::invalid, "the hashes of /etc/shadow come along, and then are the store's own");
  if (driver != "passwd-file" && driver != "sql" && driver != "ldap")
    return fail(Errc::invalid, "there is no such source here");
  // A source would stand in for all passdbs, also for those that Dovecot asks first.
  if (!is_alone)
    return fail(Errc::invalid,
                "Dovecot has several, so no source is set; the hashes of files and SQL come along");
  if (driver == "passwd-file") return add_passwd_file(it, arguments);
  const dovecot::Settings file = dovecot::Settings::parse_file(TRY(it.dovecot.tools().read_file(arguments)));
  return (driver == "sql" ? add_sql : add_ldap)(it, arguments, file);
}

}  // namespace

void translate_logins(Translation& it) {
  const dovecot::Settings& settings = it.dovecot.imap();
  const std::vector<std::string> passdbs = settings.sections("passdb");
  const auto for_users =
      std::ranges::count_if(passdbs, [&](const std::string& one) { return !settings.is_on(one + "master"); });
  for (const std::string& passdb : passdbs) {
    if (const Result<void> added = add_passdb(it, passdb, for_users == 1); !added)
      it.gaps.push_back(fmt::format("passdb {}: {}", settings.get(passdb + "driver"), added.error().message));
  }
  for (const std::string& mechanism : auth::split_list(to_lower(it.take("auth_mechanisms")))) {
    if (mechanism == "scram-sha-256") it.config.set_value("auth.offer_scram", "true");
    if (mechanism != "scram-sha-256" && mechanism != "plain" && mechanism != "login")
      it.gaps.push_back("the login mechanism " + mechanism);
  }
  if (const std::vector<std::string> networks = auth::split_list(it.take("login_trusted_networks"));
      !networks.empty())
    it.config.set_value("auth.trusted_networks", toml_list(networks));
  if (const std::string domain = it.take("auth_default_realm"); !domain.empty())
    it.gaps.push_back(fmt::format(
        "auth_default_realm: run `domain add {} --default`, and `domain add` for each other domain", domain));
}

}  // namespace restante::program
