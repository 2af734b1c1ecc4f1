#include "core/migrate/dovecot/databases.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/auth/sources/profile.h"
#include "core/auth/sources/query_template.h"
#include "core/wire/http.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

using Language = auth::QueryTemplate::Language;

std::string replaced(std::string_view text, std::string_view old, std::string_view by) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old)) != std::string_view::npos;
       text.remove_prefix(at + old.size()))
    result.append(text.substr(0, at)).append(by);
  return result.append(text);
}

// A placeholder cannot be a part of a column's name, as in "enable%Ls%Lc". Logins here are always secured.
std::string with_columns_by_service(std::string query) {
  static const RE2 column(R"re(((?:\w+\.)?[`"]?[A-Za-z_]\w*)%L?s(%L?c)?(\w*[`"]?))re");
  std::string before;
  std::string secured;
  std::string after;
  while (RE2::PartialMatch(query, column, &before, &secured, &after)) {
    std::string choice = "(CASE :service";
    for (const char* service : {"imap", "pop3", "sieve", "smtp"})
      choice += fmt::format(" WHEN '{0}' THEN {1}{0}{2}{3}", service, before,
                            secured.empty() ? "" : "secured", after);
    RE2::Replace(&query, column, choice + " ELSE 1 END)");
  }
  return query;
}

Result<std::string> with_placeholders(const std::string& key, const std::string& text, Language language) {
  std::optional<std::string> query = expand(text, ":local@:domain", ":service");
  if (!query) return fail(Errc::invalid, key + " has a variable other than %u, %n, %d and %s");
  query = replaced(*query, ":local@:domain", ":user");
  for (const std::string name : {":user", ":local", ":domain", ":service"}) {
    for (const std::string quote : {"'", "\""}) {
      if (language == Language::sql) query = replaced(*query, fmt::format("{0}{1}{0}", quote, name), name);
    }
  }
  const Result<auth::QueryTemplate> parsed = auth::QueryTemplate::parse(*query, language);
  if (!parsed) return fail(key, parsed.error());
  if (parsed->empty()) return fail(Errc::invalid, key + " is not set");
  return collapse_spaces(*query);
}

}  // namespace

Result<SqlLogins> SqlLogins::of(const Settings& file) {
  SqlLogins logins{.default_scheme = file.get("default_pass_scheme", "MD5")};
  logins.user_query = TRY(with_placeholders(
      "password_query", with_columns_by_service(file.get("password_query")), Language::sql));
  const std::string driver = file.get("driver");
  const std::string connect = file.get("connect");
  if (driver == "sqlite") {
    logins.url = "sqlite:" + connect;
    return logins;
  }
  if (driver != "mysql" && driver != "pgsql") return fail(Errc::invalid, "the driver is " + driver);
  const Settings parts = Settings::parse(replaced(collapse_spaces(connect), " ", "\n"));
  const std::string host = parts.get("host", "localhost");
  const bool is_socket = host.starts_with('/');
  const std::string port = parts.get("port").empty() ? "" : ':' + parts.get("port");
  logins.url = fmt::format("{}://{}@{}{}/{}", driver == "mysql" ? "mysql" : "postgresql",
                           wire::percent_encoded(parts.get("user")), is_socket ? "localhost" : host, port,
                           wire::percent_encoded(parts.get("dbname")));
  if (is_socket) logins.url += (driver == "mysql" ? "?socket=" : "?host=") + host;
  logins.password = parts.get("password");
  return logins;
}

Result<LdapLogins> LdapLogins::of(const Settings& file) {
  LdapLogins logins{.urls = auth::split_list(file.get("uris")),
                    .has_tls = file.is_on("tls"),
                    .base = file.get("base"),
                    .bind_dn = file.get("dn"),
                    .default_scheme = file.get("default_pass_scheme", "CRYPT")};
  for (const std::string& host : auth::split_list(file.get("hosts"))) logins.urls.push_back("ldap://" + host);
  if (logins.base.empty() || logins.base.contains('%'))
    return fail(Errc::invalid, "base is not set, or has a variable");
  logins.user_filter = TRY(with_placeholders(
      "pass_filter", file.get("pass_filter", "(&(objectClass=posixAccount)(uid=%u))"), Language::ldap));
  const std::string list = file.get("pass_attrs", "uid=user,userPassword=password");
  for (std::string_view rest = list; !rest.empty();) {
    std::string_view field = trim(take_until(rest, ','));
    std::string_view attribute = take_until(field, '=');
    if (attribute.empty()) {  // As in "=user=%{ldap:mail}".
      attribute = field;
      field = take_until(attribute, '=');
      attribute = take_prefix(attribute, "%{ldap:") && attribute.find('}') == attribute.size() - 1
                      ? take_until(attribute, '}')
                      : "";
    }
    if (field != "user" && field != "allow_nets" && field != "nologin" &&
        (field != "password" || file.is_on("auth_bind")))
      continue;
    if (attribute.empty())
      return fail(Errc::invalid, fmt::format("pass_attrs makes {} from a template", field));
    logins.attributes.emplace(field, attribute);
  }
  return logins;
}

}  // namespace restante::migrate::dovecot
