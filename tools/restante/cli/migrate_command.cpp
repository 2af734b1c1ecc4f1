#include "tools/restante/cli/migrate_command.h"

#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/size_option.h"
#include "tools/restante/cli/transfer_commands.h"

namespace restante::program {

MigrateCommand::MigrateCommand(CLI::App& app)
    : command_(
          app.add_subcommand("migrate", "Move a whole Dovecot site here; a second run brings the changes")) {
  command_->add_option("--dovecot", arguments_.dovecot, "Its dovecot.conf, or imap(s)://HOST")
      ->type_name("CONF")
      ->required();
  command_->add_option("--users", arguments_.users_file, "Only the users in this file, one on each line")
      ->type_name("FILE");
  command_->add_option("--domain", arguments_.domains, "Only this domain; repeatable")
      ->type_name("DOMAIN")
      ->allow_extra_args(false);
  auto* final = command_->add_flag("--final", arguments_.is_final,
                                   "Also bring removals, verify, and say which accounts are safe to switch");
  auto* verify = command_->add_flag("--verify", arguments_.verifies, "Also compare every byte of both sides");
  auto* back = command_->add_flag("--bring-back", arguments_.brings_back,
                                  "Copy again the mail that has been removed here since");
  auto* dry = command_
                  ->add_flag("--dry-run", arguments_.is_dry_run,
                             "Only print the sizes, a matching configuration, and what has no counterpart")
                  ->excludes(final, verify, back);
  command_->add_flag("--print-config", arguments_.prints_config, "Only print that configuration")
      ->excludes(dry, final, verify, back);
  command_->add_flag("--accept-new-names", arguments_.accepts_new_names,
                     "Go on even if clients will see other folder names");
  command_->add_flag("--skip-inactive", arguments_.skips_inactive,
                     "Leave out the users whom Dovecot lists or has mail of, but does not let in");
  command_->add_option("--jobs", arguments_.jobs, "Accounts at once; 8 by default")
      ->transform(decimal())
      ->check(CLI::Range(1UZ, 128UZ));
  add_size_option(*command_, "--rate", arguments_.bytes_per_second,
                  "The most bytes of mail in a second, such as 20M");
  add_login_options(*command_, arguments_.remote.master_user, arguments_.ca_file,
                    arguments_.remote.allows_plaintext);
  command_
      ->add_option("--sieve-port", arguments_.sieve_port,
                   "Of the server's ManageSieve; 4190 by default, and 0 for none")
      ->transform(decimal());
}

}  // namespace restante::program
