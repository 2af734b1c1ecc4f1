#include "tools/restante/migrate/command.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "core/mail/account/account_name.h"
#include "core/migrate/dovecot/local_site.h"
#include "core/migrate/remote_site.h"
#include "real/openssl_tls_client.h"
#include "real/posix_child_processes.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/migrate/dry_run.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

constexpr std::uint64_t max_list_bytes = 64U << 20;
constexpr std::size_t most_extra_workers = 6;  // Each sync, and each start of a program, holds one up.
constexpr std::size_t most_first_tries = 20;

// Dovecot's programs read from it as any user, and as root.
class WorkDirectory : Pinned {
 public:
  WorkDirectory() : owner_(::geteuid()) {}
  ~WorkDirectory() {
    std::error_code ignored;
    if (!path_.empty() && ::seteuid(owner_) == 0) std::filesystem::remove_all(path_, ignored);
  }

  Result<std::string> make() {
    std::string path = "/tmp/restante-migrate-XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) return real::system_failure(path);
    path_ = path;
    if (::chmod(path.c_str(), 0755) != 0) return real::system_failure(path);
    return path;
  }

 private:
  uid_t owner_;
  std::string path_;
};

Result<migrate::Choice> choice_in(const MigrateArguments& arguments, Disk& disk) {
  migrate::Choice choice{.skips_inactive = arguments.skips_inactive};
  for (const std::string& domain : arguments.domains)
    choice.domains.emplace(mail::domain_of(mail::in_ascii("x@" + TRY(mail::canonical_domain(domain)))));
  if (arguments.users_file.empty()) return choice;
  choice.list = TRY(disk.read_one({.path = arguments.users_file, .length = max_list_bytes + 1}));
  if (choice.list->size() > max_list_bytes)
    return fail(Errc::too_large, "the list of users has more than 64 MiB");
  return choice;
}

Result<std::unique_ptr<Sql>> open_old_sql(const migrate::dovecot::SqlLogins& logins) {
  // It is the connection that Dovecot makes.
  real::SqlOptions options{.url = logins.url, .password = logins.password};
  options.transport.allows_plaintext = true;
  return real::open_sql(options);
}

class Migration : Pinned {
 public:
  Migration(const Settings& settings, const MigrateArguments& arguments, real::Machine& machine,
            PrintedMove& printed)
      : settings_(settings),
        arguments_(arguments),
        machine_(machine),
        processes_(machine.loop()),
        printed_(printed) {}

  Result<void> run() {
    const Ports& ports = machine_.ports();
    choice_ = TRY(choice_in(arguments_, ports.disk));
    TRY(open_site());
    transfer::Report report{.on_remark = std::bind_front(&PrintedMove::hear, &printed_, "")};
    const transfer::Spool<migrate::OldUser> users = TRY(gather_users(*site_, choice_, {&ports.disk}, report));
    if (!choice_.list && site_->lists_only_users_with_mail() && !settings_.server.auth.sql.database &&
        !settings_.server.auth.ldap.directory && !arguments_.prints_config)
      report.notice("",
                    "Dovecot cannot list its users, so one who has no home directory yet is missed; keep "
                    "your SQL or LDAP, or give --users");
    TRY(learn_naming(users));
    if (arguments_.is_dry_run || arguments_.prints_config) return advise(users);
    TRY(check_naming());
    if (!settings_.uses_ceph())
      TRY(become_owner_of(settings_.embedded.directory,
                          dovecot_ ? Root::stays_for_programs : Root::is_given_up));
    return with_mail(settings_, machine_, embedded::Role::first_command,
                     [&](mail::Context& context) { return move(context, users); });
  }

 private:
  Result<void> open_site() {
    const Ports& ports = machine_.ports();
    if (!arguments_.remote.url.empty()) {
      site_ = TRY(migrate::open_remote_site(ports.network, {arguments_.remote, arguments_.sieve_port}));
      return {};
    }
    if (::geteuid() != 0) return fail(Errc::denied, "only root can read all of Dovecot's mail");
    if (TRY(ports.disk.status_of(arguments_.dovecot)).kind != DirectoryEntry::Kind::file)
      return fail(Errc::invalid, arguments_.dovecot + " is no file; give Dovecot's dovecot.conf");
    std::error_code ignored;
    dovecot_ = TRY(migrate::dovecot::Installation::open(
        processes_, ports.disk, std::filesystem::absolute(arguments_.dovecot, ignored),
        TRY(directory_.make())));
    site_ = open_local_site(ports, *dovecot_, open_old_sql);
    return {};
  }

  // From the first user whose session opens.
  Result<void> learn_naming(const transfer::Spool<migrate::OldUser>& users) {
    Result<void> outcome = fail(Errc::not_found, "there is no user to move");
    transfer::Spool<migrate::OldUser>::Cursor cursor(users, 0, most_first_tries);
    while (const std::optional<migrate::OldUser> user = TRY(cursor.take())) {
      const auto session = site_->open(*user);
      outcome = without_value(session);
      if (!session) continue;
      naming_ = TRY(migrate::OldNaming::of(*site_, **session));
      if (naming_.has_public_folders) reader_ = user;
      break;
    }
    return outcome;
  }

  Result<void> advise(const transfer::Spool<migrate::OldUser>& users) {
    const Advice advice = TRY(Advice::of(dovecot_.get(), naming_, settings_));
    if (arguments_.is_dry_run)
      return DryRun{*site_, printed_, reader_, arguments_.jobs, arguments_.bytes_per_second}.print(users,
                                                                                                   advice);
    std::cout << advice.configuration;
    return {};
  }

  Result<void> check_naming() const {
    const std::vector<std::string> differences = naming_.differences_from(settings_.naming());
    if (differences.empty() || arguments_.accepts_new_names) return {};
    return fail(Errc::conflict, fmt::format("clients would see other folder names, and download their mail "
                                            "again: {}; or give --accept-new-names",
                                            fmt::join(differences, "; ")));
  }

  Result<void> move(mail::Context& context, const transfer::Spool<migrate::OldUser>& users) {
    search::Service(context, settings_.server.search).listen();
    const migrate::MoveOptions options{settings_.naming(),         arguments_.accepts_new_names,
                                       arguments_.is_final,        arguments_.verifies,
                                       arguments_.brings_back,     settings_.server.max_message_bytes,
                                       arguments_.bytes_per_second};
    migrate::AccountMover mover(context, settings_.server.auth, *site_, options);
    printed_.begin(users.size() + (reader_ ? 1 : 0));
    const Result<void> done =
        migrate::SiteMove{mover, *site_, printed_, reader_, arguments_.jobs, arguments_.is_final, choice_}
            .run(users);
    printed_.print_summary();
    return done;
  }

  const Settings& settings_;
  const MigrateArguments& arguments_;
  real::Machine& machine_;
  real::PosixChildProcesses processes_;
  PrintedMove& printed_;
  WorkDirectory directory_;
  std::unique_ptr<migrate::dovecot::Installation> dovecot_;
  std::unique_ptr<migrate::OldSite> site_;
  migrate::Choice choice_;
  migrate::OldNaming naming_;
  std::optional<migrate::OldUser> reader_;  // Of the public folders, if there are any.
};

}  // namespace

int migrate_site(const Settings& settings, MigrateArguments arguments) {
  Result<std::unique_ptr<TlsClient>> tls;
  if (transfer::is_imap_url(arguments.dovecot)) {
    if (arguments.remote.master_user.empty())
      return complain({.message = "a server on another machine needs --master-user"}, EX_USAGE);
    tls = real::make_tls_client(arguments.ca_file);
    if (!tls) return complain(tls.error(), EX_CONFIG);
    arguments.remote.url = arguments.dovecot;
    arguments.remote.tls = tls->get();
    arguments.remote.password = read_password();
  }
  PrintedMove printed;
  Result<void> done = on_machine(
      [&](real::Machine& machine) { return Migration(settings, arguments, machine, printed).run(); },
      2 + std::min(arguments.jobs, most_extra_workers));
  if (done) return printed.has_failures() ? EX_DATAERR : EX_OK;
  done = fail(done.error().code, as_column(done.error().message));
  if (failed_with(done, Errc::invalid)) return complain(done.error(), EX_DATAERR);
  return failed_with(done, Errc::conflict) ? complain(done.error(), EX_CONFIG) : exit_status(done);
}

}  // namespace restante::program
