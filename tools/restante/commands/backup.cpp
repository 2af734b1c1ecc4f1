#include "core/transfer/backup/backup.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/last_runs.h"
#include "core/server/maintenance.h"
#include "core/transfer/backup/restore.h"
#include "core/transfer/backup/upkeep.h"
#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/transfer.h"
#include "tools/restante/commands/transfer_report.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

Result<void> check_account_names(const TransferArguments& arguments) {
  for (const std::string& name : arguments.users) TRY(transfer::name_in_snapshot(name));
  return {};
}

// A name that fails is left for the backup to fail on.
std::set<std::string> accounts_of(mail::Context& context, const Settings& settings,
                                  const std::set<std::string>& users, transfer::Report& report) {
  auth::Users known(context, settings.server.auth);
  std::set<std::string> names;
  for (const std::string& name : users) {
    const Result<auth::KnownUser> user = known.look_up(name);
    if (user && !user->account) report.notice(name, "the user has no mail yet");
    if (!user || user->account) names.insert(user ? user->name : name);
  }
  return names;
}

}  // namespace

int back_up(const Settings& settings, const TransferArguments& arguments) {
  if (const auto valid = check_account_names(arguments); !valid) return complain(valid.error(), EX_USAGE);
  if (arguments.snapshot) return complain({.message = "--snapshot goes with --list or --verify"}, EX_USAGE);
  PrintedReport printed(arguments.as_json);
  std::optional<std::uint64_t> number;
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        const std::set<std::string> names = accounts_of(context, settings, arguments.users, printed.report());
        if (names.empty() && !arguments.users.empty()) return {};
        return server::with_object_owners(
            context, settings.server.search, [&](mail::ObjectOwners owners) -> Result<void> {
              number = TRY(transfer::back_up(context, arguments.path,
                                             {names, arguments.is_full, owners, arguments.keep_free},
                                             printed.report()));
              if (names.empty() && printed.report().counts.failures == 0)
                record_run(context, jobs::Routine::backup);
              return {};
            });
      });
  return printed.finish(done, number);
}

int restore(const Settings& settings, const TransferArguments& arguments) {
  if (const auto valid = check_account_names(arguments); !valid) return complain(valid.error(), EX_USAGE);
  if (arguments.mailbox && arguments.users.size() > 1)
    return complain({.message = "--mailbox takes one --user"}, EX_USAGE);
  transfer::RestoreOptions options{
      arguments.snapshot,       arguments.users, arguments.mailbox, {}, arguments.renews_uid_validity,
      arguments.sends_held_mail};
  if (!arguments.uids.empty()) {
    mail::UidSet& uids = options.uids.emplace();
    for (const mail::Uid uid : arguments.uids) uids.append(uid);
  }
  // A mistyped path should leave no new store behind.
  const Result<void> found = with_ports([&](const Ports& ports) -> Result<void> {
    TRY(transfer::Repository::open(ports.disk, arguments.path));
    return {};
  });
  if (!found) return exit_status(found);
  PrintedReport printed(arguments.as_json);
  std::optional<std::uint64_t> number;
  const Result<void> done =
      with_mail(settings, embedded::Role::first_command, [&](mail::Context& context) -> Result<void> {
        search::Service(context, settings.server.search).listen();
        return server::with_object_owners(
            context, settings.server.search, [&](mail::ObjectOwners owners) -> Result<void> {
              options.object_owners = owners;
              number = TRY(transfer::restore(context, arguments.path, options, printed.report()));
              return {};
            });
      });
  return printed.finish(done, number);
}

int verify_backups(const TransferArguments& arguments) {
  PrintedReport printed(arguments.as_json);
  std::vector<std::uint64_t> numbers;
  const Result<void> done = with_ports([&](const Ports& ports) -> Result<void> {
    transfer::Repository repository = TRY(transfer::Repository::open(ports.disk, arguments.path));
    numbers = arguments.snapshot ? std::vector{*arguments.snapshot} : TRY(repository.numbers());
    return verify_snapshots(repository, numbers, printed.report());
  });
  if (arguments.as_json || !done) return printed.finish(done);
  show_progress("");
  const transfer::Report::Counts& counts = printed.report().counts;
  std::cout << fmt::format("{}, {} of mail read, {}\n", counted(numbers.size(), "snapshot"),
                           counted(counts.bytes, "byte"), counted(counts.failures, "failure"));
  return counts.failures > 0 ? EX_DATAERR : EX_OK;
}

int prune_backups(const TransferArguments& arguments) {
  return exit_status(with_ports([&](const Ports& ports) -> Result<void> {
    TRY(become_owner_of(arguments.path));
    const transfer::Pruned pruned =
        TRY(transfer::prune(ports.disk, arguments.path, {arguments.keep, arguments.forget}));
    if (arguments.as_json) {
      nlohmann::json spared = nlohmann::json::array();
      for (const auto& [number, name] : pruned.spared)
        spared.push_back({{"snapshot", number}, {"user", name}});
      print_json({{"snapshots", pruned.snapshots}, {"chunks", pruned.chunks}, {"spared", spared}});
    } else {
      for (const auto& [number, name] : pruned.spared)
        std::cout << fmt::format(
            "snapshot {0} stays, as the last before {1} lost mail: restore with `--snapshot {0} "
            "--user '{1}'`, or give it up with `--forget {0}`\n",
            number, name);
      std::cout << fmt::format("{} and {} removed\n", counted(pruned.snapshots.size(), "snapshot"),
                               counted(pruned.chunks, "chunk"));
    }
    return {};
  }));
}

}  // namespace restante::program
