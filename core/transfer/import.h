#pragma once

#include "core/mail/account/account.h"
#include "core/transfer/report.h"
#include "core/transfer/source.h"

namespace restante::transfer {

struct ImportOptions {
  bool expunges = false;     // What this source had brought and no longer has.
  bool brings_back = false;  // What has been removed here since it was imported.
  std::uint64_t max_message_bytes = UINT64_MAX;
  // How clients know the names here.
  char separator = '/';
  bool has_inbox_prefix = false;
  bool ignores_quota = false;
  std::string expunge_flag = "--expunge";  // For the report.
};

// Brings what has changed in the source since the last import, however that ended. Durable on success. What
// cannot be read or kept is in the report, and is no failure of the call.
Result<void> import_mail(mail::Account& account, Source& source, const ImportOptions& options,
                         Report& report);

// Of which messages a verification compares them.
enum class Bytes : std::uint8_t { all, where_sizes_differ };

// Changes nothing. Reports, as a failure, each folder, subscription, right, annotation, message, UID, flag,
// date or byte of the source that the account does not have.
Result<void> verify_import(mail::Account& account, Source& source, Report& report, Bytes bytes = Bytes::all);

}  // namespace restante::transfer
