#include "tools/restante/cli/submission_commands.h"

#include "tools/restante/cli/decimal_option.h"

namespace restante::program {

SubmissionCommands::SubmissionCommands(CLI::App& app)
    : submission_(app.add_subcommand("submission", "Hold outgoing mail until its time, for the SMTP relay")
                      ->require_subcommand(1)) {
  CLI::App* adding =
      submission_->add_subcommand("add", "Hold the message on standard input, and print its id");
  adding->add_option("name", arguments_.name, "The account that it belongs to")->required();
  adding->add_option("--from", arguments_.envelope.sender, "The envelope's sender; '' for none")
      ->type_name("ADDRESS")
      ->required();
  adding->add_option("--to", arguments_.envelope.recipients, "A recipient; repeatable")
      ->type_name("ADDRESS")
      ->allow_extra_args(false)
      ->required();
  auto* until = adding->add_option("--hold-until", arguments_.hold_until, "Such as 2030-01-31T09:00:00Z")
                    ->type_name("TIME");
  adding->add_option("--hold-for", arguments_.hold_seconds, "Without either, it goes at once")
      ->type_name("SECONDS")
      ->transform(decimal())
      ->excludes(until);
  adding->add_flag("--any-sender", arguments_.allows_any_sender,
                   "Also one that is not an address of the account");
  CLI::App* listing =
      submission_->add_subcommand("list", "Print the submissions, in the order of their times");
  listing->add_option("name", arguments_.name, "Only this account's");
  CLI::App* showing = submission_->add_subcommand("show", "Print one, with the outcome for each recipient");
  CLI::App* canceling = submission_->add_subcommand("cancel", "Exits 0 only if it will never be sent");
  for (CLI::App* command : {showing, canceling}) command->add_option("id", arguments_.id)->required();
  for (CLI::App* command : {adding, listing, showing, canceling})
    command->add_flag("--json", arguments_.as_json, "Print JSON");
}

int SubmissionCommands::run(const Settings& settings) {
  arguments_.command = submission_->get_subcommands().front()->get_name();
  return run_submission_command(settings, arguments_);
}

}  // namespace restante::program
