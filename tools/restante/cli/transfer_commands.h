#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/cli/migrate_command.h"
#include "tools/restante/commands/transfer.h"

namespace restante::program {

// The commands "import", "migrate", "export", "backup" and "restore".
class TransferCommands : Pinned {
 public:
  explicit TransferCommands(CLI::App& app);

  bool is_chosen() const;
  std::optional<int> run_without_store() const;
  int run(const Settings& settings) const;

 private:
  void describe_import();
  void describe_export();
  void describe_backup();
  void describe_restore();

  CLI::App* importing_;
  CLI::App* exporting_;
  CLI::App* backing_up_;
  CLI::App* restoring_;
  MigrateCommand migrate_;
  TransferArguments arguments_;
};

// For a command that reads from an IMAP server.
void add_login_options(CLI::App& command, std::string& master_user, std::string& ca_file,
                       bool& allows_plaintext);

}  // namespace restante::program
