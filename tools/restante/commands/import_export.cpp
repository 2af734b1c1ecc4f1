#include <fmt/format.h>
#include <sysexits.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>

#include "core/mail/history/history.h"
#include "core/mail/sharing/sharing.h"
#include "core/migrate/dovecot/site_export.h"
#include "core/transfer/files/export.h"
#include "core/transfer/files/file_source.h"
#include "core/transfer/import.h"
#include "core/transfer/remote/imap_source.h"
#include "core/wire/rfc3339.h"
#include "real/openssl_tls_client.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/commands/transfer.h"
#include "tools/restante/commands/transfer_report.h"
#include "tools/restante/store/accounts.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

int with_account(const Settings& settings, const TransferArguments& arguments, bool only_reads,
                 const std::function<Result<void>(mail::Account&, transfer::Report&)>& body,
                 const std::function<Result<void>(Disk&)>& without_account = nullptr) {
  PrintedReport printed(arguments.as_json);
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        search::Service(context, settings.server.search).listen();
        if (without_account && arguments.name != "#public" &&
            !TRY(look_for_account(context, settings, arguments.name)))
          return without_account(context.ports().disk);
        if (only_reads || arguments.name == "#public") {
          mail::Account account = TRY(only_reads ? find_account(context, settings, arguments.name)
                                                 : open_public_account(context));
          return body(account, printed.report());
        }
        const Result<mail::User> user = auth::Users(context, settings.server.auth).find(arguments.name);
        if (!user) return fail(fmt::format("{:?}", arguments.name), user.error());
        mail::Account account(context, user->account);
        return body(account, printed.report());
      });
  const int status = printed.finish(done);
  if (failed_with(done, Errc::invalid)) return EX_DATAERR;
  return failed_with(done, Errc::over_quota) ? EX_CANTCREAT : status;
}

// One spelling for a path, by which a later import knows its source, and with a last level that names it.
std::string absolute(const std::string& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error).lexically_normal();
  return error ? path : whole.string();
}

std::chrono::seconds ahead_of_utc(std::chrono::local_seconds shown) {
  const std::time_t as_if_utc = shown.time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&as_if_utc, &parts);
  parts.tm_isdst = -1;
  return std::chrono::seconds(as_if_utc - std::mktime(&parts));
}

// A day begins in UTC, so that it means the same on every machine.
Result<std::chrono::sys_seconds> parse_day_or_time(const std::string& text) {
  const bool is_day = text.size() == std::string_view("2024-02-04").size();
  const Result<wire::DateTime> time = wire::parse_rfc3339(is_day ? text + "T00:00:00Z" : text);
  if (time) return time->utc;
  return fail(Errc::invalid,
              fmt::format("{:?} is not a date such as 2024-02-04 or 2024-02-04T09:00:00+01:00", text));
}

Result<transfer::ExportFilter> filter_of(const TransferArguments& arguments) {
  transfer::ExportFilter filter{.mailboxes = arguments.mailboxes};
  if (arguments.since) filter.since = TRY(parse_day_or_time(*arguments.since));
  if (arguments.before) filter.before = TRY(parse_day_or_time(*arguments.before));
  if (filter.since && filter.before && *filter.since >= *filter.before)
    return fail(Errc::invalid, "--since must be earlier than --before");
  return filter;
}

}  // namespace

int import_account(const Settings& settings, const TransferArguments& arguments) {
  const bool is_remote = transfer::is_imap_url(arguments.path);
  transfer::RemoteOptions remote{.url = arguments.path,
                                 .master_user = arguments.master_user,
                                 .allows_plaintext = arguments.allows_plaintext};
  Result<std::unique_ptr<TlsClient>> tls;
  if (is_remote) {
    tls = real::make_tls_client(arguments.ca_file);
    if (!tls) return complain(tls.error(), EX_CONFIG);
    remote.tls = tls->get();
    remote.password = read_password();
  }
  return with_account(settings, arguments, arguments.verifies,
                      [&](mail::Account& account, transfer::Report& report) -> Result<void> {
                        const Ports& ports = account.context().ports();
                        const std::unique_ptr<transfer::Source> source =
                            is_remote ? TRY(open_imap_source(ports, remote, report))
                                      : open_file_source(transfer::Scratch{&ports.disk},
                                                         absolute(arguments.path), report, ahead_of_utc);
                        if (arguments.verifies) return verify_import(account, *source, report);
                        TRY(note_command(account, "import"));
                        return import_mail(
                            account, *source,
                            {arguments.expunges, arguments.brings_back, settings.server.max_message_bytes,
                             settings.server.imap.separator, settings.server.imap.inbox_prefix},
                            report);
                      });
}

int export_site(const Settings& settings, const TransferArguments& arguments) {
  const auto make_link = [](const std::string& target, const std::string& path) -> Result<void> {
    return ::symlink(target.c_str(), path.c_str()) == 0 ? Result<void>() : real::system_failure(path);
  };
  std::string directory = absolute(arguments.path);
  if (directory.ends_with('/')) directory.pop_back();
  if (directory.find_first_of(":%\n") != std::string::npos)
    return complain({.message = "Dovecot cannot serve a path with : or %"}, EX_USAGE);
  PrintedReport printed(arguments.as_json);
  return printed.finish(with_mail(settings, embedded::Role::command, [&](mail::Context& context) {
    return migrate::dovecot::SiteExport{context, directory, settings.naming(), make_link, printed.report()}
        .run();
  }));
}

int export_account(const Settings& settings, const TransferArguments& arguments) {
  const Result<transfer::ExportFilter> filter = filter_of(arguments);
  if (!filter) return complain(filter.error(), EX_USAGE);
  const transfer::ExportOptions options{
      arguments.path,
      arguments.format == "mbox" ? transfer::ExportFormat::mbox : transfer::ExportFormat::maildir, *filter};
  const auto write = [&](mail::Account& account, transfer::Report& report) -> Result<void> {
    TRY(note_command(account, "export"));
    return export_mail(account, options, report);
  };
  return with_account(settings, arguments, true, write,
                      [&](Disk& disk) { return export_no_mail(disk, options); });
}

}  // namespace restante::program
