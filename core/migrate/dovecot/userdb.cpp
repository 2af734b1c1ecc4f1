#include "core/migrate/dovecot/userdb.h"

#include "core/auth/sources/profile.h"
#include "core/mail/account/account_name.h"
#include "core/migrate/dovecot/path_template.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr int no_such_user = 67;
constexpr std::size_t looked_up_at_once = 512;

bool is_pattern(const std::string& name) { return name.find_first_of("*?") != std::string::npos; }

// Debian keeps these numbers for daemons. Where a site has given them to people, those have a shell.
Result<void> for_each_system_user(
    Tools& tools, const std::function<Result<void>(std::string name, bool is_daemon)>& visit) {
  return tools.for_each_line({"getent", "passwd"}, [&](std::string_view line) {
    const bool has_shell = line.ends_with("sh");
    std::string name(take_until(line, ':'));
    take_until(line, ':');
    const std::uint32_t uid = parse_number<std::uint32_t>(take_until(line, ':')).value_or(0);
    return visit(std::move(name),
                 uid < 500 || (!has_shell && (uid < 1000 || (uid >= 60'000 && uid < 65'536))));
  });
}

// Of a text such as "uid=vmail home=/var/vmail/%d/%n".
std::string field_in(std::string_view text, std::string_view prefix) {
  while (!text.empty()) {
    if (std::string_view word = take_until(text, ' '); take_prefix(word, prefix)) return std::string(word);
  }
  return "";
}

}  // namespace

PasswdFileArguments PasswdFileArguments::parse(std::string_view text) {
  PasswdFileArguments arguments;
  for (;; text = trim(text)) {
    std::string* value = take_prefix(text, "scheme=") ? &arguments.scheme : nullptr;
    if (value == nullptr && take_prefix(text, "username_format=")) value = &arguments.name_format;
    if (value == nullptr) break;
    *value = take_until(text, ' ');
  }
  arguments.path = text;
  return arguments;
}

// Dovecot cannot list a static userdb, or files for each domain.
Result<void> Userdb::list_names(const OldSite::NameVisitor& visit) {
  std::set<std::string> drivers;
  for (const std::string& userdb : settings_.sections("userdb")) {
    const std::string driver = settings_.get(userdb + "driver");
    const bool has_many_files = driver == "passwd-file" &&
                                PasswdFileArguments::parse(settings_.get(userdb + "args")).path.contains('%');
    if (driver != "prefetch") drivers.insert(has_many_files ? "static" : driver);
  }
  const bool lists_all = drivers.erase("static") == 0;
  std::set<std::string, std::less<>> daemons;
  if (drivers.contains("passwd")) {
    TRY(for_each_system_user(tools_, [&](std::string name, bool is_daemon) -> Result<void> {
      if (is_daemon) daemons.insert(std::move(name));
      return {};
    }));
  }
  const auto take = [&](std::string_view name) {
    return daemons.contains(name) ? Result<void>() : visit(std::string(name));
  };
  const Result<void> listed =
      drivers.empty() ? Result<void>() : tools_.for_each_line(doveadm_ + Arguments{"user", "*"}, take);
  if (!listed) return fail("Dovecot cannot list its users, so give them with --users", listed.error());
  if (!lists_all) TRY(list_in_passdbs(visit));
  return list_homes(visit, lists_all);
}

Result<void> Userdb::list_in_passdbs(const OldSite::NameVisitor& visit) {
  const auto take_person = [&](std::string name, bool is_daemon) {
    return is_daemon ? Result<void>() : visit(std::move(name));
  };
  for (const std::string& passdb : settings_.sections("passdb")) {
    const std::string driver = settings_.get(passdb + "driver");
    if (settings_.is_on(passdb + "master") || settings_.is_on(passdb + "deny")) continue;
    if (driver == "pam" || driver == "passwd" || driver == "shadow")
      TRY(for_each_system_user(tools_, take_person));
    if (driver != "passwd-file") continue;
    const std::string path = PasswdFileArguments::parse(settings_.get(passdb + "args")).path;
    if (!path.contains('%')) TRY(list_in_file(path, "", visit));
    TRY(for_each_path(tools_, path, Extent::whole, [&](const std::string& file, const NameParts& parts) {
      return list_in_file(file, parts.domain, visit);
    }));
  }
  return {};
}

Result<void> Userdb::list_in_file(const std::string& path, const std::string& domain,
                                  const OldSite::NameVisitor& visit) {
  return tools_.for_each_line({"cat", "--", path}, [&](std::string_view line) -> Result<void> {
    const std::string name(trim(take_until(line, ':')));
    if (name.empty() || name.starts_with('#')) return {};
    return visit(domain.empty() || name.contains('@') ? name : name + '@' + domain);
  });
}

// That finds all who have mail, whatever the passdb is, and also those whom a query leaves out as inactive.
Result<void> Userdb::list_homes(const OldSite::NameVisitor& visit, bool only_addresses) {
  const std::string location = settings_.get("mail_location");
  std::string_view mail = location;
  take_until(mail, ':');
  std::set<std::string> templates{settings_.get("mail_home"), std::string(take_until(mail, ':'))};
  for (const std::string& userdb : settings_.sections("userdb"))
    templates.insert(field_in(settings_.get(userdb + "args"), "home="));
  for (const std::string& path : templates) {
    TRY(for_each_path(
        tools_, path, Extent::to_last_variable, [&](const std::string& /*found*/, const NameParts& it) {
          const std::string name =
              !it.user.empty() ? it.user : it.local + (it.domain.empty() ? "" : '@' + it.domain);
          // Other directories stand among the homes, such as "sieve/global".
          const bool is_name = !name.empty() && !name.starts_with('.') && !name.starts_with('@') &&
                               !name.contains('+') &&
                               (name.contains('@') ? mail::domain_of(name).contains('.') : !only_addresses);
          return is_name ? visit(name) : Result<void>();
        }));
  }
  return {};
}

Result<std::vector<std::optional<Userdb::Fields>>> Userdb::look_up(std::span<const std::string> names) {
  Arguments command = doveadm_ + Arguments{"user", "-u", "--"};
  std::ranges::copy_if(names, std::back_inserter(command), std::not_fn(is_pattern));
  std::map<std::string, Fields> found;
  Fields* last = nullptr;
  const auto take = [&](std::string_view line) -> Result<void> {
    if (take_prefix(line, "userdb: ")) last = &(found[std::string(line)] = {{"user", std::string(line)}});
    if (last == nullptr || !take_prefix(line, "  ")) return {};
    const std::string key(trim(take_until(line, ':')));
    (*last)[key] = trim(line);
    return {};
  };
  if (command.back() != "--") {
    const Programs::Exit exit = TRY(tools_.try_lines(command, take));
    // Its status is that of the last name that has failed.
    if (exit.status != no_such_user || exit.output.contains("Error:")) TRY(check_exit(command, exit));
  }
  std::vector<std::optional<Fields>> all;
  for (const std::string& name : names)
    all.push_back(found.contains(name) ? std::optional(found.at(name)) : std::nullopt);
  return all;
}

Result<void> Userdb::learn_groups() {
  std::map<std::string, std::set<std::string>> groups;
  std::vector<std::string> names;
  const auto ask = [&]() -> Result<void> {
    for (std::optional<Fields>& user : TRY(look_up(std::exchange(names, {})))) {
      if (!user) continue;
      const std::string& own =
          user->try_emplace("acl_groups", settings_.get("plugin/acl_groups")).first->second;
      for (const std::string& group : auth::split_list(own)) groups[group].insert(user->at("user"));
    }
    return {};
  };
  TRY(list_names([&](std::string name) {
    names.push_back(std::move(name));
    return names.size() < looked_up_at_once ? Result<void>() : ask();
  }));
  TRY(ask());
  groups_ = std::move(groups);
  return {};
}

Result<std::set<std::string>> Userdb::members_of(const std::string& group) {
  const Mutex::Lock lock(learning_);
  if (!groups_) TRY(learn_groups());
  return groups_.value()[group];
}

}  // namespace restante::migrate::dovecot
