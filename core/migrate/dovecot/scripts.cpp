#include "core/migrate/dovecot/scripts.h"

#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

// Dovecot runs a script that a user has saved in place of its link, and only warns of it. The user chooses
// what is at that path, so it is read with their rights.
Result<void> add_unlisted(Tools& tools, const Arguments& doveadm, const std::string& user,
                          std::string_view warnings, mail::Scripts& scripts) {
  constexpr std::string_view lead = "ieve script symlink ";
  if (!scripts.active.empty() || !warnings.contains(lead)) return {};
  warnings.remove_prefix(warnings.find(lead) + lead.size());
  const std::string path(warnings.substr(0, warnings.find(" is ")));
  const auto field = [&](const char* name) -> Result<std::string> {
    return collapse_spaces(TRY(tools.output_of(doveadm + Arguments{"user", "-f", name, "--", user})));
  };
  const std::string uid = TRY(field("uid"));
  const std::string gid = TRY(field("gid"));
  if (!TRY(tools.exists(path))) return {};
  const std::string text = TRY(
      tools.output_of({"setpriv", "--reuid=" + uid, "--regid=" + gid, "--clear-groups", "cat", "--", path}));
  for (scripts.active = "dovecot";
       std::ranges::count(scripts.all, scripts.active, &mail::StoredScript::name) > 0;)
    scripts.active += '_';
  scripts.all.push_back({scripts.active, text});
  return {};
}

}  // namespace

std::set<std::string> users_without_scripts(Tools& tools, const Arguments& doveadm,
                                            std::set<std::string> users) {
  std::string names;
  for (const std::string& user : users) names += user + '\n';
  const auto take = [&](std::string_view line) -> Result<void> {
    users.erase(std::string(take_until(line, '\t')));
    return {};
  };
  const Result<Programs::Exit> exit =
      tools.try_lines(doveadm + Arguments{"-f", "tab", "sieve", "list", "-F", "-"}, take, names);
  if (!exit || exit->status != 0 || exit->output.size() == Programs::max_output) return {};
  std::erase_if(users, [&](const std::string& user) { return exit->output.contains('(' + user + ')'); });
  return users;
}

Result<mail::Scripts> read_scripts(Tools& tools, const Arguments& doveadm, const std::string& user) {
  mail::Scripts scripts;
  const Arguments list = doveadm + Arguments{"-f", "tab", "sieve", "list", "-u", user};
  bool is_heading = true;
  const Programs::Exit exit = TRY(tools.try_lines(list, [&](std::string_view line) -> Result<void> {
    if (std::exchange(is_heading, false) || line.empty()) return {};
    scripts.all.push_back({std::string(take_until(line, '\t'))});
    if (line == "ACTIVE") scripts.active = scripts.all.back().name;
    return {};
  }));
  TRY(check_exit(list, exit));
  if (scripts.all.size() > mail::max_scripts)
    return fail(Errc::too_large, "an account has at most 64 scripts");
  std::ranges::sort(scripts.all, {}, &mail::StoredScript::name);
  for (mail::StoredScript& script : scripts.all) {
    const std::string printed = TRY(
        tools.output_of(doveadm + Arguments{"-f", "pager", "sieve", "get", "-u", user, "--", script.name}));
    std::string_view text = printed;
    take_prefix(text, "sieve script:\n");
    script.text = text;
  }
  TRY(add_unlisted(tools, doveadm, user, exit.output, scripts));
  return scripts;
}

}  // namespace restante::migrate::dovecot
