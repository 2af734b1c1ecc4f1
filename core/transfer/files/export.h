#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "core/mail/account/account.h"
#include "core/transfer/report.h"

namespace restante::transfer {

enum class ExportFormat : std::uint8_t { maildir, mbox };

struct ExportFilter {
  bool operator==(const ExportFilter&) const = default;

  std::set<std::string> mailboxes;  // Each with those under it. None stands for all.
  // A message's time of arrival is at or after `since`, and before `before`.
  std::optional<std::chrono::sys_seconds> since;
  std::optional<std::chrono::sys_seconds> before;
};

struct ExportOptions {
  std::string directory;
  ExportFormat format = ExportFormat::maildir;
  ExportFilter filter;
};

// Writes the mailboxes one after the other, and the checksums of all files. Durable on success. What cannot
// be read or named is in the report, and is no failure of the call.
//   Errc::exists     The directory is not empty.
//   Errc::not_found  The filter names a mailbox that the account lacks. Nothing was written.
Result<void> export_mail(mail::Account& account, const ExportOptions& options, Report& report);
// The same for a user who has no account yet.
Result<void> export_no_mail(Disk& disk, const ExportOptions& options);

// For an export of a whole site, which also has a place for rights, uses and the names of others' mailboxes.
// The caller begins and finishes the export in `site`, and `maildir` is under that.
using ShownName = std::function<std::string(const std::string& name)>;
Result<void> export_into_site(mail::Account& account, const std::string& site, const std::string& maildir,
                              const ShownName& shown, Report& report);

}  // namespace restante::transfer
