#pragma once

#include "core/transfer/remote/imap_source.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

struct MigrateArguments {
  std::string dovecot;  // Its configuration file, or a server's URL.
  std::string users_file;
  std::vector<std::string> domains;
  bool is_dry_run = false;
  bool prints_config = false;
  bool is_final = false;
  bool verifies = false;
  bool brings_back = false;
  bool skips_inactive = false;
  bool accepts_new_names = false;
  std::size_t jobs = 8;
  std::uint64_t bytes_per_second = 0;

  transfer::RemoteOptions remote;
  std::string ca_file;
  std::uint16_t sieve_port = 4190;
};

int migrate_site(const Settings& settings, MigrateArguments arguments);  // Returns the exit status.

}  // namespace restante::program
