#include "core/migrate/dovecot/site_export.h"

#include <fmt/format.h>

#include "core/auth/secrets/schemes.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/scripts.h"
#include "core/mail/history/history.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/files/checksum.h"
#include "core/transfer/files/export.h"
#include "core/transfer/files/file_writes.h"
#include "core/transfer/files/folder_writer.h"
#include "io/counted.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr std::size_t max_special_names = 100;

constexpr std::string_view configuration = R"(mail_uid = vmail
mail_gid = vmail
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_plugins = $mail_plugins acl listescape quota
passdb {{
  driver = passwd-file
  args = /etc/dovecot/users
}}
userdb {{
  driver = passwd-file
  args = /etc/dovecot/users
}}
namespace inbox {{
  inbox = yes
  separator = {separator}
  prefix = {own}
{mailboxes}}}
namespace shared {{
  type = shared
  separator = {separator}
  prefix = {shared}
  location = maildir:%%h/Maildir
  list = children
  subscriptions = {subscriptions}
}}
namespace public {{
  type = public
  separator = {separator}
  prefix = {public}
  location = {public_location}
  list = children
  subscriptions = {subscriptions}
}}
protocol imap {{
  mail_plugins = $mail_plugins imap_acl imap_quota
}}
protocol lmtp {{
  mail_plugins = $mail_plugins sieve
}}
plugin {{
  acl = vfile
  acl_anyone = allow
  acl_shared_dict = {shares}
  quota = maildir:User
  sieve = file:~/Maildir/sieve;active=~/.dovecot.sieve
}}
)";

class Writer : Pinned {
 public:
  explicit Writer(const SiteExport& task)
      : task_(task), context_(task.context), files_(context_.ports().disk, task.directory) {}

  Result<void> run() {
    TRY(files_.begin_export());
    files_.batch().make_directory(path("mail")).make_directory(path("public"));
    TRY(files_.open(path("users")));
    TRY(files_.open(path("shares")));
    TRY(files_.flush());
    (void)for_each_user(
        [this](const mail::User& user) { return learn_uses(user); });  // The next walk names what fails.
    const Result<void> listed = for_each_user(
        [this](const mail::User& user) { return under(user.name, [&] { return write_user(user); }); });
    TRY(tolerate(Errc::corrupt, listed));
    task_.report.accept("the directory of users", listed);
    mail::Account folders(context_, mail::public_account);
    if (!failed_with(folders.read_header(), Errc::no_account))
      TRY(under("#public", [&] { return write_mail(folders, "", path("public")); }));
    if (without_password_ > 0) {
      task_.report.notice(path("users"),
                          counted(without_password_, "user has", "users have") +
                              " no password here; keep Dovecot's passdb for SQL, LDAP or a passwd-file");
    }
    TRY(files_.create(path("dovecot.conf"), settings()));
    files_.close(path("users"));
    files_.close(path("shares"));
    return files_.finish_export(path(transfer::checksums_file));
  }

 private:
  std::string path(const std::string& name) const { return task_.directory + '/' + name; }

  Result<void> for_each_user(const std::function<Result<void>(const mail::User&)>& visit) {
    return mail::Directory(context_).for_each_entry(
        [&](const std::string& name, const mail::NameRecord& entry) {
          return entry.is_active_for(entry.account) ? visit(entry.as_user(name)) : Result<void>();
        });
  }

  Result<void> learn_uses(const mail::User& user) {
    mail::Account account(context_, user.account);
    for (const mail::MailboxEntry& mailbox :
         list_mailboxes(account).value_or(std::vector<mail::MailboxEntry>())) {
      if (!mailbox.uses.empty() && uses_.size() < max_special_names)
        uses_.emplace(mailbox.name, mailbox.uses);
    }
    return {};
  }

  // A client may empty what it takes for Trash. A mailbox that is named after a use has it anyway.
  void check_uses(const mail::MailboxEntry& mailbox) {
    const auto usual = uses_.find(mailbox.name);
    if (usual == uses_.end() || usual->second == mailbox.uses || usual->second == std::set{mailbox.name})
      return;
    task_.report.notice(mailbox.name, "users differ on its special use, so the export gives it to none");
    uses_.erase(usual);
  }

  // Puts the account's name before its remarks. Only a full disk stops the others too.
  Result<void> under(const std::string& name, const std::function<Result<void>()>& write) {
    transfer::Report& report = task_.report;
    const auto tell = std::exchange(report.on_remark, nullptr);
    report.on_remark = [&](const transfer::Report::Remark& it) {
      tell({it.is_failure, it.place.empty() ? name : name + ": " + it.place, it.text});
    };
    const Result<void> written = write();
    report.accept("", written);
    report.on_remark = tell;
    return failed_with(written, Errc::no_space) ? written : Result<void>();
  }

  Result<void> write_user(const mail::User& user) {
    const bool is_plain = user.name.find_first_of("/:%") == std::string::npos && !user.name.starts_with('.');
    const std::string home = path("mail/" + (is_plain ? user.name : user.account.hex()));
    mail::Account account(context_, user.account);
    TRY(context_.ports().disk.apply(DiskBatch().make_directory(home)));
    TRY(note_command(account, "export"));
    TRY(write_mail(account, user.name, home + "/Maildir"));
    if (const std::string active = TRY(list_scripts(account)).active; !active.empty())
      TRY(task_.make_link("Maildir/sieve/" + active + ".sieve", home + "/.dovecot.sieve"));
    if (!TRY(list_marked_folders(account)).empty())
      task_.report.notice("", "the export leaves out its \\Seen marks in public folders");
    if (!user.login.app_passwords.empty()) task_.report.notice("", "the export leaves out its app passwords");
    if (user.name.contains(':') || user.name.starts_with('#'))
      return fail(Errc::invalid, "a passwd-file cannot have this name; the mail is in " + home);
    without_password_ += user.password_hash == auth::no_password ? 1U : 0U;
    const mail::Usage quota = TRY(account.read_header()).quota;
    const std::string_view scheme = user.password_hash.starts_with("$argon2id$") ? "{ARGON2ID}" : "";
    return files_.append(path("users"),
                         fmt::format("{}:{}{}::::{}::userdb_quota_rule=*:bytes={}:messages={}{}\n", user.name,
                                     scheme, user.password_hash.empty() ? "!" : user.password_hash, home,
                                     quota.bytes, quota.messages, user.login.is_disabled ? " nologin" : ""));
  }

  Result<void> write_mail(mail::Account& account, const std::string& owner, const std::string& maildir) {
    access::Naming naming = task_.naming;
    naming.inbox_prefix = false;
    TRY(transfer::export_into_site(
        account, task_.directory, maildir, [&](const std::string& name) { return naming.path_of(name); },
        task_.report));
    std::set<std::string> grantees;
    for (const mail::MailboxEntry& mailbox : TRY(list_mailboxes(account))) {
      const std::string folder = transfer::maildir_path_of(maildir, mailbox.name);
      if (!mailbox.acl.empty() && TRY(context_.ports().disk.exists(folder)))
        TRY(files_.create(folder + "/dovecot-acl", TRY(acl_of(account, mailbox, grantees))));
      if (!owner.empty()) check_uses(mailbox);
      if (naming.separator == '.' && mailbox.name.contains('.'))
        task_.report.shortfall(naming.shown(mailbox.name),
                               "Dovecot cannot open a folder with / in its name; rename it");
    }
    for (const std::string& grantee : grantees) {
      if (!owner.empty())
        TRY(files_.append(path("shares"), fmt::format("shared/shared-boxes/{}/{}\n1\n", grantee, owner)));
    }
    return {};
  }

  // In Dovecot a user's entry replaces that of anyone.
  Result<std::string> acl_of(mail::Account& account, const mail::MailboxEntry& mailbox,
                             std::set<std::string>& grantees) {
    std::string lines;
    for (const auto& [id, rights] : mailbox.acl) {
      if (id == mail::anyone) {
        lines += "anyone " + rights.text() + '\n';
        continue;
      }
      const Result<mail::User> user = mail::Directory(context_).find_by_account(id);
      TRY(tolerate(Errc::not_found, user));
      if (!user) continue;
      lines += fmt::format("{} {}\n", in_double_quotes("user=" + user->name),
                           rights_on(account.id(), mailbox, id).text());
      grantees.insert("user/" + user->name);
    }
    return lines;
  }

  std::string settings() const {
    const access::Naming& naming = task_.naming;
    std::string mailboxes;
    for (const auto& [name, uses] : uses_)
      mailboxes += fmt::format("  mailbox {} {{\n    special_use = \\{}\n  }}\n",
                               in_double_quotes(naming.shown(name)), fmt::join(uses, " \\"));
    return fmt::format(
        configuration, fmt::arg("separator", naming.separator), fmt::arg("mailboxes", mailboxes),
        fmt::arg("own", naming.inbox_prefix ? fmt::format("INBOX{}", naming.separator) : ""),
        fmt::arg("shared",
                 in_double_quotes(fmt::format("{0}{1}%%u{1}", naming.shared_prefix, naming.separator))),
        fmt::arg("public", in_double_quotes(fmt::format("{}{}", naming.public_prefix, naming.separator))),
        fmt::arg("public_location", in_double_quotes("maildir:" + path("public") + ":INDEXPVT=~/public")),
        fmt::arg("shares", in_double_quotes("file:" + path("shares"))),
        fmt::arg("subscriptions", naming.inbox_prefix ? "yes" : "no"));
  }

  const SiteExport& task_;
  mail::Context& context_;
  transfer::FileWrites files_;
  std::uint64_t without_password_ = 0;
  std::map<std::string, std::set<std::string>> uses_;  // Dovecot has them by name, for all users.
};

}  // namespace

Result<void> SiteExport::run() { return Writer(*this).run(); }

}  // namespace restante::migrate::dovecot
