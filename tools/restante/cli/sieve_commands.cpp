#include "tools/restante/cli/sieve_commands.h"

namespace restante::program {

SieveCommands::SieveCommands(CLI::App& app)
    : sieve_(app.add_subcommand("sieve", "Manage and try users' mail filters")->require_subcommand(1)),
      testing_(sieve_->add_subcommand("test", "Show which tests match a message, and what would happen")) {
  CLI::App* putting = sieve_->add_subcommand("put", "Check and store the script on standard input");
  CLI::App* getting = sieve_->add_subcommand("get", "Print a script");
  CLI::App* listing =
      sieve_->add_subcommand("list", "Print each script's name and size, and which is active");
  CLI::App* activating = sieve_->add_subcommand("activate", "Choose the script that filters the user's mail");
  CLI::App* removing = sieve_->add_subcommand("remove", "Remove a script that is not active");
  for (CLI::App* command : {putting, getting, listing, activating, removing})
    command->add_option("name", arguments_.name, "An account")->required();
  for (CLI::App* command : {putting, getting, removing})
    command->add_option("script", arguments_.script, "The script's name")->required();
  putting->add_flag("--activate", arguments_.activates, "Also make it the active one");
  activating->add_flag("--none", arguments_.activates_none, "Have no script filter the user's mail")
      ->excludes(activating->add_option("script", arguments_.script, "The script's name"));

  testing_
      ->add_option("--user", arguments_.name,
                   "With this account's scripts and mailboxes, and the site's scripts")
      ->type_name("NAME");
  testing_->add_option("--script", arguments_.script, "In place of the active script")->type_name("FILE");
  testing_->add_option("--from", arguments_.sender, "The envelope's sender; else the Return-Path, or From")
      ->type_name("ADDRESS");
  testing_->add_option("--to", arguments_.recipient, "The envelope's recipient; else the user, or To")
      ->type_name("ADDRESS");
  testing_->add_option("message", arguments_.messages, "Files with a message each; else standard input");
  for (CLI::App* command : {listing, testing_}) command->add_flag("--json", arguments_.as_json, "Print JSON");
}

int SieveCommands::run(const Settings& settings) {
  arguments_.command = sieve_->get_subcommands().front()->get_name();
  return testing_->parsed() ? test_sieve(settings, arguments_) : manage_scripts(settings, arguments_);
}

}  // namespace restante::program
