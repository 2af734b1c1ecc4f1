#include "core/migrate/dovecot/local_site.h"

#include <fmt/core.h>

#include "core/migrate/dovecot/global_acl.h"
#include "core/migrate/dovecot/scripts.h"
#include "core/migrate/dovecot/uidls.h"
#include "core/migrate/dovecot/userdb.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

namespace remote = transfer::remote;

constexpr std::size_t max_remembered_users = 4096;

// Dovecot tells the cause of a failure on its standard error alone.
class Explained final : public Stream {
 public:
  explicit Explained(std::unique_ptr<ChildProcess> process) : process_(std::move(process)) {}

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    return explained(process_->read(buffer, deadline), deadline);
  }
  Result<void> write(std::string_view bytes, Instant deadline) override {
    return explained(process_->write(bytes, deadline), deadline);
  }
  const Endpoint& peer() const override { return process_->peer(); }

 private:
  template <class T>
  Result<T> explained(const Result<T>& outcome, Instant deadline) {
    if (!failed_with(outcome, Errc::closed)) return outcome;
    const Result<Programs::Exit> exit = process_->finish(deadline);
    return exit ? fail(Errc::closed, collapse_spaces(exit->output.substr(0, 1000))) : outcome;
  }

  std::unique_ptr<ChildProcess> process_;
};

class LocalSite final : public OldSite {
 public:
  LocalSite(const Ports& ports, Installation& dovecot, OpenSql open_sql)
      : ports_(ports),
        dovecot_(dovecot),
        settings_(dovecot.imap()),
        userdb_(dovecot.tools(), settings_, dovecot.doveadm()),
        open_sql_(std::move(open_sql)) {}

  Result<void> list_names(const NameVisitor& visit) override { return userdb_.list_names(visit); }
  Result<std::set<std::string>> members_of(const std::string& group) override {
    return userdb_.members_of(group);
  }

  Result<std::vector<std::optional<OldUser>>> describe(std::span<const std::string> names) override {
    std::vector<std::optional<OldUser>> users;
    std::vector<std::string> known;
    for (const std::optional<Userdb::Fields>& fields : TRY(userdb_.look_up(names))) {
      std::optional<OldUser>& user = users.emplace_back();
      if (!fields) continue;
      user = OldUser{known.emplace_back(fields->at("user"))};
      if (fields->contains("mail_plugins")) user->plugins = fields->at("mail_plugins");
    }
    const std::vector<OldLogin> logins =
        TRY(read_logins(dovecot_.tools(), settings_, open_sql_, known, ports_.clock.wall()));
    for (auto login = logins.begin(); std::optional<OldUser> & user : users) {
      if (user) user->login = *login++;
    }
    return users;
  }

  Result<bool> has_user(const std::string& name) override {
    if (const auto known = is_user_.find(name); known != is_user_.end()) return known->second;
    const std::optional<Userdb::Fields> fields = TRY(userdb_.look_up({&name, 1})).front();
    if (is_user_.size() == max_remembered_users) is_user_.clear();
    return is_user_[name] = fields && fields->at("user") == name;
  }

  Result<std::set<std::string>> connected_users() override {
    std::set<std::string> names;
    TRY(dovecot_.tools().for_each_line(dovecot_.doveadm() + Arguments{"-f", "tab", "who"},
                                       [&](std::string_view line) -> Result<void> {
                                         const std::string name(take_until(line, '\t'));
                                         if (!line.starts_with('#')) names.insert(name);
                                         return {};
                                       }));
    return names;
  }

  Result<std::unique_ptr<remote::Session>> open(const OldUser& user) override {
    return start(user, Installation::Reach::own_folders);
  }

  Result<std::unique_ptr<remote::Session>> open_public_folders(const OldUser& reader) override {
    for (const std::string& space : namespaces("public")) {
      const std::string location = settings_.get(space + "location");
      std::string_view rest = location;
      take_until(rest, ':');
      if (take_until(rest, ':').find_first_of("%~") != std::string_view::npos)
        return fail(Errc::invalid,
                    location + " is not the same for all users; import each into an account that shares it");
    }
    return start(reader, Installation::Reach::public_folders);
  }

  void look_ahead(std::span<OldUser* const> users) override {
    if (!dovecot_.has_sieve()) return;
    std::set<std::string> names;
    for (const OldUser* user : users) names.insert(user->name);
    names = users_without_scripts(dovecot_.tools(), dovecot_.doveadm(), std::move(names));
    for (OldUser* user : users) user->has_no_scripts = names.contains(user->name);
  }

  Result<std::optional<mail::Scripts>> read_scripts(const OldUser& user) override {
    if (!dovecot_.has_sieve() || user.has_no_scripts) return mail::Scripts();
    return TRY(dovecot::read_scripts(dovecot_.tools(), dovecot_.doveadm(), user.name));
  }

  Result<std::map<mail::Uid, std::string>> read_uidls(const OldUser& user) override {
    if (!settings_.lists("protocols", "pop3")) return {};
    return dovecot::read_uidls(dovecot_.tools(), dovecot_.pop3(), dovecot_.options(), user.name);
  }

  std::vector<transfer::Grant> global_grants(const std::string& owner,
                                             const std::string& folder) const override {
    for (const std::string& space : namespaces("shared")) {
      const std::string prefix =
          expand(expand(settings_.get(space + "prefix"), owner).value_or(""), owner).value_or("");
      if (prefix.empty()) continue;
      std::string name = folder;
      std::ranges::replace(name, '/', prefix.back());
      return dovecot::global_grants(dovecot_.global_acl(), prefix + name);
    }
    return {};
  }

  bool shows_shared_inbox_as_its_owner() const override {
    return !settings_.is_on("mail_shared_explicit_inbox");
  }

  bool lists_only_users_with_mail() const override {
    const auto has = [&](const char* kind, std::string_view driver) {
      return std::ranges::any_of(settings_.sections(kind), [&](const std::string& it) {
        return settings_.get(it + "driver") == driver;
      });
    };
    return has("userdb", "static") && (has("passdb", "sql") || has("passdb", "ldap"));
  }

  std::set<std::string> mailboxes_outside_quota() const override {
    std::set<std::string> names;
    for (const std::string& rule : settings_.numbered("plugin/quota_rule")) {
      if (rule.ends_with(":ignore")) names.insert(rule.substr(0, rule.rfind(':')));
    }
    return names;
  }

  std::vector<std::string> naming_obstacles() const override {
    std::vector<std::string> obstacles;
    for (const std::string& space : namespaces("shared")) {
      const std::string prefix = settings_.get(space + "prefix");
      if (!prefix.contains("%%u"))
        obstacles.push_back(fmt::format("the prefix {:?} does not name owners by %%u", prefix));
    }
    return obstacles;
  }

 private:
  Result<std::unique_ptr<remote::Session>> start(const OldUser& user, Installation::Reach reach) {
    transfer::RemoteOptions options;
    options.connect_logged_in = [this,
                                 command = dovecot_.imap_command(
                                     user.name, user.plugins, reach)]() -> Result<std::unique_ptr<Stream>> {
      return std::make_unique<Explained>(TRY(dovecot_.tools().start(command)));
    };
    auto session = std::make_unique<remote::Session>(
        ports_.network, remote::Url{.user = user.name, .server = {.host = "dovecot"}}, options);
    TRY(session->start());
    return session;
  }

  std::vector<std::string> namespaces(std::string_view type) const {
    std::vector<std::string> found = settings_.sections("namespace");
    std::erase_if(found, [&](const std::string& it) {
      return settings_.get(it + "type") != type || settings_.is_on(it + "disabled");
    });
    return found;
  }

  Ports ports_;
  Installation& dovecot_;
  const Settings& settings_;
  Userdb userdb_;
  OpenSql open_sql_;
  std::map<std::string, bool> is_user_;
};

}  // namespace

std::unique_ptr<OldSite> open_local_site(const Ports& ports, Installation& dovecot, OpenSql open_sql) {
  return std::make_unique<LocalSite>(ports, dovecot, std::move(open_sql));
}

}  // namespace restante::migrate::dovecot
