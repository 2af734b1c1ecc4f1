#include "core/migrate/dovecot/installation.h"

#include <fmt/core.h>

#include "core/auth/sources/profile.h"
#include "core/migrate/old_site.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr Duration time_to_start = 20s;
// It ends when its input does, so also if we are killed.
constexpr const char* run_master = R"(dovecot -F -c "$0" </dev/null & read -r _; kill $! 2>/dev/null; wait)";

void override_in(Arguments& options, const std::string& key, const std::string& value) {
  options.insert(options.end(), {"-o", key + '=' + value});
}

}  // namespace

Result<std::unique_ptr<Installation>> Installation::open(ChildProcesses& processes, Disk& disk,
                                                         const std::string& file,
                                                         const std::string& directory) {
  auto it = std::make_unique<Installation>(processes, file);
  const std::string version = TRY(it->tools_.output_of({"dovecot", "--version"}));
  if (!version.starts_with("2.3."))
    return fail(Errc::invalid, "this reads Dovecot 2.3, and the one here is " + collapse_spaces(version) +
                                   "; give its imap:// URL");
  it->imap_ = TRY(Settings::read(it->tools_, file, "imap"));
  it->pop3_ = TRY(Settings::read(it->tools_, file, "pop3"));
  TRY(it->find_master(disk, directory));
  TRY(it->find_scripts());
  it->quieten();
  it->show_all_mail();
  if (!it->imap_.get("plugin/acl").empty()) TRY(it->write_global_acls(directory));
  return it;
}

// Its programs start faster from the master's socket than from the file.
Result<void> Installation::find_master(Disk& disk, const std::string& directory) {
  const auto answers = [this](const std::string& base) {
    options_ = {"-c", base + "/config"};
    return without_value(tools_.output_of(doveadm() + Arguments{"service", "status", "config"}));
  };
  if (answers(imap_.get("base_dir"))) return {};
  const std::string own_file = directory + "/dovecot.conf";
  const std::string text = fmt::format(
      "!include {0}\nprotocols = none\nauth_socket_path = auth-userdb\ninstance_name = {1}\nbase_dir = "
      "{2}/run\nstate_dir = {2}/state\n",
      file_, reading_group, directory);
  TRY(disk.apply(DiskBatch().create(own_file, text)));
  own_master_ = TRY(tools_.start({"sh", "-c", run_master, own_file}));
  for (const Instant deadline = deadline_in(time_to_start); deadline_in(0s) < deadline;
       TRY(sleep_for(100ms))) {
    if (answers(directory + "/run")) return {};
  }
  return fail(Errc::unavailable,
              "Dovecot is stopped, and does not start: " +
                  collapse_spaces(TRY(own_master_->finish(deadline_in(time_to_start))).output));
}

// A site may have Sieve's settings only for the service that delivers.
Result<void> Installation::find_scripts() {
  delivery_ = TRY(Settings::read(tools_, file_, "lmtp"));
  const Settings lda = TRY(Settings::read(tools_, file_, "lda"));
  if (!delivery_.lists("mail_plugins", "sieve") && lda.lists("mail_plugins", "sieve")) delivery_ = lda;
  has_sieve_ = delivery_.lists("mail_plugins", "sieve") || imap_.lists("protocols", "sieve") ||
               imap_.lists("mail_plugins", "imap_sieve");
  const Settings doveadm = TRY(Settings::read(tools_, file_, "doveadm"));
  for (const char* key : {"plugin/sieve", "plugin/sieve_dir"}) {
    if (delivery_.get(key) != doveadm.get(key)) override_in(options_, key, delivery_.get(key));
  }
  return {};
}

// A session of ours must not expunge, greet, or count as a login.
void Installation::quieten() {
  for (const char* key :
       {"plugin/last_login_dict", "plugin/welcome_script", "plugin/mail_replica", "rawlog_dir"})
    override_in(options_, key, "");
  override_in(imap_options_, "imap_capability", "");
  if (!imap_.get("mail_attribute_dict").empty()) override_in(imap_options_, "imap_metadata", "yes");
  for (const std::string& space : imap_.sections("namespace")) {
    for (const std::string& mailbox : imap_.sections(space + "mailbox")) {
      for (const char* key : {"autoexpunge", "autoexpunge_max_mails"})
        override_in(options_, mailbox + key, "0");
    }
  }
}

void Installation::show_all_mail() {
  std::set<std::string> locations{"", imap_.get("mail_location")};
  for (const std::string& space : imap_.sections("namespace")) {
    if (imap_.is_on(space + "inbox")) locations.insert(imap_.get(space + "location"));
  }
  for (const std::string& space : imap_.sections("namespace")) {
    const std::string location = imap_.get(space + "location");
    const bool has_only_expunged = imap_.get("plugin/lazy_expunge", "none") == imap_.get(space + "prefix");
    if (location.starts_with("virtual:") || !imap_.get(space + "alias_for").empty()) {
      override_in(imap_options_, space + "disabled", "yes");  // Its mail is in other folders.
    } else if (imap_.get(space + "type") != "private" ||
               (!has_only_expunged && locations.insert(location).second)) {
      override_in(imap_options_, space + "hidden", "no");
      if (imap_.get(space + "list") == "no") override_in(imap_options_, space + "list", "children");
    }
  }
}

// The site's own, and one more entry. Dovecot would note that of a group in its list of shared mailboxes.
Result<void> Installation::write_global_acls(const std::string& directory) {
  const std::string setting = imap_.get("plugin/acl");
  std::string_view rest = setting;
  take_until(rest, ':');
  const std::string theirs(take_until(rest, ':'));
  const bool has_theirs = !theirs.empty() && TRY(tools_.exists(theirs));
  const Result<std::string> text = has_theirs ? tools_.read_file(theirs) : "";
  if (!text) return fail("the global ACLs must be one file", text.error());
  global_acl_ = *text;
  for (auto& [reach, options] : acl_options_) {
    const bool is_own = reach == Reach::own_folders;
    const std::string path = directory + (is_own ? "/own-acl" : "/public-acl");
    const std::string entry = is_own ? "owner" : "group-override=" + std::string(reading_group);
    // The Disk makes no file that other users can read.
    TRY(tools_.for_each_line(
        {"install", "-m", "644", "/dev/stdin", path}, [](std::string_view) { return Result<void>(); },
        fmt::format("{}\n* {} lra\n", *text, entry)));
    override_in(options, "plugin/acl", "vfile:" + path);
  }
  override_in(acl_options_[Reach::public_folders], "plugin/acl_groups", std::string(reading_group));
  override_in(acl_options_[Reach::public_folders], "plugin/acl_shared_dict", "");
  return {};
}

Arguments Installation::imap_command(const std::string& user, const std::optional<std::string>& plugins,
                                     Reach reach) const {
  std::string names = plugins.value_or(imap_.get("mail_plugins"));
  const std::vector<std::string> loaded = auth::split_list(names);
  for (const std::string plugin : {"acl", "quota"}) {
    if (std::ranges::count(loaded, plugin) > 0 && std::ranges::count(loaded, "imap_" + plugin) == 0)
      names += " imap_" + plugin;
  }
  Arguments command =
      Arguments{imap_.get("libexec_dir") + "/imap"} + options_ + imap_options_ + acl_options_.at(reach);
  if (names != plugins.value_or(imap_.get("mail_plugins"))) override_in(command, "mail_plugins", names);
  return command + Arguments{"-u", user};
}

}  // namespace restante::migrate::dovecot
