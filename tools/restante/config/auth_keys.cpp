#include "tools/restante/config/auth_keys.h"

#include <fstream>

#include "core/access/catalog.h"
#include "core/auth/secrets/schemes.h"
#include "core/mail/account/account_name.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "io/text.h"
#include "real/openssl_tls_client.h"

namespace restante::program {
namespace {

using Language = auth::QueryTemplate::Language;

Setter one_more_name(std::set<std::string>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target.insert(TRY(mail::canonical_account_name(TRY(text_of(node)))));
    return {};
  };
}

Setter scheme(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    return auth::is_scheme(target) ? Result<void>()
                                   : fail(Errc::invalid, "expected a password scheme such as SHA512-CRYPT");
  };
}

// It may have several lines.
Setter query(auth::QueryTemplate& target, Language language) {
  return [&target, language](const toml::node& node) -> Result<void> {
    if (!node.is_string()) return fail(Errc::invalid, "expected text in quotes");
    target = TRY(auth::QueryTemplate::parse(node.value_or(std::string_view()), language));
    return {};
  };
}

Setter sql_url(std::string& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    if (std::string_view file = target; take_prefix(file, "sqlite:") && !file.empty())
      target = "sqlite:" + (base / file).string();
    return {};
  };
}

Setter first_line_of_file(std::string& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    const fs::path name = base / TRY(text_of(node));
    std::string line;
    if (std::ifstream file(name); !std::getline(file, line))
      return fail(Errc::invalid, name.string() + " is empty, or cannot be read");
    std::string_view secret = line;
    take_prefix(secret, "\xef\xbb\xbf");
    target = take_until(secret, '\r');
    const Result<void> usable = auth::check_password(target);
    return usable ? usable : fail(name.string(), usable.error());
  };
}

Setter http_url(std::optional<wire::HttpUrl>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(wire::HttpUrl::parse(TRY(text_of(node))));
    return {};
  };
}

Setter one_more_first_mailbox(std::vector<auth::FirstMailbox>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    auth::FirstMailbox& added = target.emplace_back();
    const Keys keys{{"name", text(added.name)},
                    {"use", special_use(added.use)},
                    {"subscribe", truth(added.is_subscribed)}};
    if (node.is_table()) TRY(apply_table(*node.as_table(), "", keys));
    if (added.name.empty())
      return fail(Errc::invalid, "expected a section, with the keys name, use and subscribe");
    added.name = mail::with_canonical_inbox(added.name);
    if (!access::is_personal(added.name))
      return fail(Errc::invalid, "a mailbox cannot be under #shared or #public");
    return mail::check_mailbox_name(added.name);
  };
}

Result<void> prepare_oauth(auth::OauthSettings& oauth, const std::string& ca_file) {
  const bool has_keys = oauth.keys_url || !oauth.keys_file.empty();
  if (!has_keys && !oauth.introspection_url && oauth.issuer.empty() && oauth.audience.empty()) return {};
  if (oauth.issuer.empty() || oauth.audience.empty() || (!has_keys && !oauth.introspection_url))
    return fail(Errc::invalid,
                "auth.oauth needs issuer, audience, and keys_url, keys_file or introspection_url");
  if (oauth.keys_url && !oauth.keys_file.empty())
    return fail(Errc::invalid, "auth.oauth takes either keys_url or keys_file");
  oauth.tls = TRY(real::make_tls_client(ca_file));
  return {};
}

}  // namespace

Setter special_use(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    const std::string given = TRY(text_of(node));
    for (const char* use : access::special_uses) {
      if (equals_ignoring_case(given.substr(given.starts_with('\\') ? 1 : 0), use)) target = use;
    }
    return target.empty() ? fail(Errc::invalid, "expected Archive, Drafts, Junk, Sent or Trash")
                          : Result<void>();
  };
}

Keys auth_keys_of(Settings& settings, const fs::path& base) {
  auth::Options& auth = settings.server.auth;
  Keys keys{{"auth.passwd_file", path(auth.passwd_file, base)},
            {"auth.master_users", each(one_more_name(auth.master_users))},
            {"auth.default_scheme", scheme(auth.default_scheme)},
            {"auth.timeout_seconds", seconds(auth.timeout, 1, 600)},
            {"auth.cache_seconds", seconds(auth.cache_time, 0, 3600)},
            {"auth.offer_scram", truth(auth.offers_scram)},
            {"auth.trusted_networks", each(one_more_network(auth.trusted_networks))},
            {"mailboxes", each(one_more_first_mailbox(auth.first_mailboxes))},
            {"auth.oauth.issuer", text(auth.oauth.issuer)},
            {"auth.oauth.audience", text(auth.oauth.audience)},
            {"auth.oauth.name_claim", text(auth.oauth.name_claim)},
            {"auth.oauth.keys_url", http_url(auth.oauth.keys_url)},
            {"auth.oauth.keys_file", path(auth.oauth.keys_file, base)},
            {"auth.oauth.introspection_url", http_url(auth.oauth.introspection_url)},
            {"auth.oauth.client_id", text(auth.oauth.client_id)},
            {"auth.oauth.client_secret_file", first_line_of_file(auth.oauth.client_secret, base)},
            {"auth.oauth.ca_file", path(settings.oauth_ca_file, base)},
            {"auth.sql.allow_plaintext", truth(settings.sql.transport.allows_plaintext)},
            {"auth.sql.ca_file", path(settings.sql.transport.ca_file, base)},
            {"auth.sql.url", sql_url(settings.sql.url, base)},
            {"auth.sql.password_file", first_line_of_file(settings.sql.password, base)},
            {"auth.sql.connections", number(settings.sql.connections, 1, 64)},
            {"auth.sql.user_query", query(auth.sql.queries.user, Language::sql)},
            {"auth.sql.alias_query", query(auth.sql.queries.alias, Language::sql)},
            {"auth.sql.domain_query", query(auth.sql.queries.domain, Language::sql)},
            {"auth.ldap.url", each(one_more_text(settings.ldap.urls))},
            {"auth.ldap.allow_plaintext", truth(settings.ldap.transport.allows_plaintext)},
            {"auth.ldap.ca_file", path(settings.ldap.transport.ca_file, base)},
            {"auth.ldap.bind_dn", text(settings.ldap.bind_dn)},
            {"auth.ldap.password_file", first_line_of_file(settings.ldap.password, base)},
            {"auth.ldap.connections", number(settings.ldap.connections, 1, 64)},
            {"auth.ldap.base", text(settings.ldap.base)},
            {"auth.ldap.user_filter", query(auth.ldap.filters.user, Language::ldap)},
            {"auth.ldap.alias_filter", query(auth.ldap.filters.alias, Language::ldap)},
            {"auth.ldap.alias_attribute", text(auth.ldap.alias_attribute)},
            {"auth.ldap.domain_filter", query(auth.ldap.filters.domain, Language::ldap)}};
  for (const std::string field : {"user", "password", "quota_bytes", "quota_messages", "quota_rule",
                                  "allow_nets", "services", "nologin", "nomail"}) {
    keys["auth.ldap.fields." + field] = [&auth, field](const toml::node& node) {
      return text(auth.ldap.attributes[field])(node);
    };
  }
  return keys;
}

Result<void> open_user_sources(Settings& settings) {
  auth::Options& auth = settings.server.auth;
  if (settings.sql.url.empty() != auth.sql.queries.user.empty())
    return fail(Errc::invalid, "auth.sql needs both url and user_query");
  if (settings.ldap.urls.empty() != auth.ldap.filters.user.empty() ||
      settings.ldap.urls.empty() != settings.ldap.base.empty())
    return fail(Errc::invalid, "auth.ldap needs url, base and user_filter");
  // Such a bind would succeed as nobody, who may see no users.
  if (settings.ldap.bind_dn.empty() != settings.ldap.password.empty())
    return fail(Errc::invalid, "auth.ldap needs both bind_dn and password_file, or neither");
  if (!settings.sql.url.empty()) {
    settings.sql.timeout = std::chrono::ceil<std::chrono::seconds>(auth.timeout);
    Result<std::unique_ptr<Sql>> database = real::open_sql(settings.sql);
    if (!database) return fail("auth.sql.url", database.error());
    auth.sql.database = *std::move(database);
  }
  if (!settings.ldap.urls.empty()) auth.ldap.directory = TRY(real::open_ldap(settings.ldap));
  return prepare_oauth(auth.oauth, settings.oauth_ca_file);
}

}  // namespace restante::program
