#pragma once

#include "core/access/naming.h"
#include "core/mail/context.h"
#include "core/transfer/report.h"

namespace restante::migrate::dovecot {

struct SiteExport {
  // All accounts and the public folders, with the files by which Dovecot serves them. Durable on success. An
  // account that fails is in the report, and stops no other.
  Result<void> run();

  mail::Context& context;
  std::string directory;  // Absolute, and new or empty.
  access::Naming naming;
  std::function<Result<void>(const std::string& target, const std::string& path)> make_link;
  transfer::Report& report;
};

}  // namespace restante::migrate::dovecot
