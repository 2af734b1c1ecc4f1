#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// For an export of a whole site, which also has a place for rights, uses and the names of others' mailboxes.
using ShownName = std::function<std::string(const std::string& name)>;

enum class ExportFormat : std::uint8_t { maildir, mbox };

// Writes all mailboxes into `directory`, one after the other. Durable on success. What cannot be read or
// named is in the report, and is no failure of the call.
//   Errc::exists  The directory is not empty.
Result<void> export_mail(mail::Account& account, const std::string& directory, ExportFormat format,
                         Report& report, const ShownName& shown_in_site = nullptr);
Result<void> make_export_directory(Disk& disk, const std::string& directory);  // Its first step.

}  // namespace restante::transfer
