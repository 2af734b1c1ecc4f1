#include "core/migrate/dovecot/passdbs.h"

#include <fmt/core.h>

#include "core/auth/sources/database_source.h"
#include "core/auth/sources/passwd_file.h"
#include "core/migrate/dovecot/userdb.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr int some_name_is_unknown = 2;  // An exit status of getent.
constexpr const char* for_each_service = "it differs from service to service, as only a source can";

using Profiles = std::map<std::string, auth::Profile>;  // By the names that were asked for.

// Here Errc::invalid says that a passdb has no counterpart, and any other error that it could not be read.
template <class T>
Result<T> as_read(Result<T> result) {
  if (failed_with(result, Errc::invalid)) return fail(Errc::unavailable, result.error().message);
  return result;
}

// It holds only the lines that are asked for, since a file can have any number.
Result<Profiles> ask_file(Tools& tools, const PasswdFileArguments& file, std::span<const std::string> names) {
  std::map<std::string, std::multimap<std::string, std::string, std::less<>>> wanted;  // By path and key.
  for (const std::string& name : names) {
    const std::optional<std::string> path = expand(file.path, name);
    const std::optional<std::string> key = expand(file.name_format, name);
    if (!path || !key) return fail(Errc::invalid, "its arguments have a variable other than %u, %n and %d");
    if (path != expand(file.path, name, "pop3")) return fail(Errc::invalid, for_each_service);
    wanted[*path].emplace(*key, name);
  }
  Profiles profiles;
  for (const auto& [path, keys] : wanted) {
    if (file.path.contains('%') && !TRY(tools.exists(path))) continue;
    TRY(tools.for_each_line({"cat", "--", path}, [&](std::string_view line) -> Result<void> {
      const auto [first, last] = keys.equal_range(line.substr(0, line.find(':')));
      if (first == last) return {};
      for (const auto& [name, profile] :
           TRY(as_read(auth::PasswdFile::Contents::parse(line, file.scheme))).users) {
        for (auto it = first; it != last; ++it) profiles.emplace(it->second, *profile);
      }
      return {};
    }));
  }
  return profiles;
}

Result<Profiles> ask_shadow(Tools& tools, std::span<const std::string> names, WallTime now) {
  Profiles profiles;
  const auto take = [&](std::string_view line) -> Result<void> {
    auth::Profile& profile = profiles[std::string(take_until(line, ':'))];
    std::string_view hash = take_until(line, ':');
    for (int skipped = 0; skipped < 5; ++skipped) take_until(line, ':');
    const std::optional<std::uint32_t> last_day = parse_number<std::uint32_t>(take_until(line, ':'));
    profile.may_log_in =
        !take_prefix(hash, "!") && (!last_day || std::chrono::days(*last_day) > now.time_since_epoch());
    if (hash.size() > 1) profile.hash = "{CRYPT}" + std::string(hash);
    return {};
  };
  // It exits alike for an unknown name and for a file that it cannot read, but root is always known.
  const Arguments command =
      Arguments{"getent", "--", "shadow", "root"} + Arguments(names.begin(), names.end());
  const Programs::Exit exit = TRY(tools.try_lines(command, take));
  if (exit.status != some_name_is_unknown) TRY(check_exit(command, exit));
  if (profiles.empty()) return fail(Errc::io, "/etc/shadow cannot be read");
  return profiles;
}

Result<Profiles> ask_sql(const SqlLogins& logins, const OpenSql& open_sql,
                         std::span<const std::string> names) {
  auth::Options options{.default_scheme = logins.default_scheme};
  options.sql.database = TRY(as_read(open_sql(logins)));
  options.sql.queries.user =
      TRY(auth::QueryTemplate::parse(logins.user_query, auth::QueryTemplate::Language::sql));
  if (options.sql.queries.user.tells_services_apart()) return fail(Errc::invalid, for_each_service);
  const std::unique_ptr<auth::Source> source = make_sql_source(options);
  Profiles profiles;
  for (const std::string& name : names) {
    if (const auth::Source::Found found = TRY(as_read(source->find_user({name, "imap", deadline_in(0s)}))))
      profiles[name] = *found;
  }
  return profiles;
}

OldLogin login_of(const auth::Profile& profile) {
  OldLogin login{profile.hash, !profile.may_log_in, profile.flaw};
  if (!profile.networks.empty() || !profile.services.empty())
    login.obstacle = "only a source such as auth.passwd_file can limit a user's networks or services";
  return login;
}

Result<void> check_is_last_word(const Settings& settings, const std::string& passdb) {
  const std::string fields =
      settings.get(passdb + "default_fields") + settings.get(passdb + "override_fields");
  if (fields.contains("allow_") || fields.contains("nologin") ||
      !settings.get(passdb + "username_filter").empty())
    return fail(Errc::invalid, "its fields or its username_filter limit who may log in");
  if (settings.is_on(passdb + "pass") || !settings.get(passdb + "result_success").starts_with("return"))
    return fail(Errc::invalid, "a later one can refuse what it has accepted");
  return {};
}

// What the passdbs have said so far.
class Answers {
 public:
  void add(const std::string& driver, bool denies, const Result<Profiles>& profiles) {
    if (!denies && doubt_.is_unread) return;  // The one that could not be read comes first.
    const std::string place = "Dovecot's passdb " + driver;
    if (Doubt& doubt = denies ? deny_doubt_ : doubt_; !profiles && !doubt.is_unread)
      doubt = {place + ": " + profiles.error().message, !failed_with(profiles, Errc::invalid)};
    if (driver == "pam" && doubt_.reason.empty()) doubt_ = {place + ": /etc/shadow has no hash of the user"};
    for (const auto& [name, profile] : profiles.value_or(Profiles())) {
      if (denies) denied_.insert(name);
      if (!denies && (!profile.hash.empty() || !profile.flaw.empty() || !profile.may_log_in))
        logins_.try_emplace(name, login_of(profile));
    }
  }

  OldLogin on(const std::string& name) const {
    OldLogin login = logins_.contains(name)
                         ? logins_.at(name)
                         : OldLogin{.obstacle = doubt_.reason, .is_unread = doubt_.is_unread};
    login.is_disabled |= denied_.contains(name);
    if (!deny_doubt_.reason.empty() && !login.is_unread) login.obstacle = deny_doubt_.reason;
    login.is_unread |= deny_doubt_.is_unread;
    return login;
  }

 private:
  struct Doubt {
    std::string reason;
    bool is_unread = false;
  };

  std::map<std::string, OldLogin> logins_;
  std::set<std::string> denied_;
  Doubt doubt_;       // About those whom no passdb has.
  Doubt deny_doubt_;  // About all.
};

}  // namespace

Result<std::vector<OldLogin>> read_logins(Tools& tools, const Settings& settings, const OpenSql& open_sql,
                                          std::span<const std::string> names, WallTime now) {
  const auto ask = [&](const std::string& passdb, const std::string& driver) -> Result<Profiles> {
    const std::string arguments = settings.get(passdb + "args");
    TRY(check_is_last_word(settings, passdb));
    if (driver == "passwd-file") return ask_file(tools, PasswdFileArguments::parse(arguments), names);
    if (driver == "pam" || driver == "passwd" || driver == "shadow") return ask_shadow(tools, names, now);
    if (driver != "sql") return fail(Errc::invalid, "it tells no hashes");
    return ask_sql(TRY(SqlLogins::of(Settings::parse_file(TRY(tools.read_file(arguments))))), open_sql,
                   names);
  };
  Answers answers;
  for (const std::string& passdb : settings.sections("passdb")) {
    const std::string driver = settings.get(passdb + "driver");
    if (!settings.is_on(passdb + "master") && !names.empty())
      answers.add(driver, settings.is_on(passdb + "deny"), ask(passdb, driver));
  }
  std::vector<OldLogin> all(names.size());
  std::ranges::transform(names, all.begin(), std::bind_front(&Answers::on, &answers));
  return all;
}

}  // namespace restante::migrate::dovecot
