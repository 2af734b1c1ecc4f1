#include "tools/restante/cli/learning_commands.h"

namespace restante::program {

LearningCommands::LearningCommands(CLI::App& app)
    : learning_(app.add_subcommand("learning", "Manage the messages that wait for the spam filter")
                    ->require_subcommand(1)) {
  CLI::App* listing =
      learning_->add_subcommand("list", "Print each job's id, state, lesson, failed attempts and account");
  listing->add_option("name", arguments_.name, "Only of this account, or of #public");
  listing->add_flag("--dead", arguments_.only_dead, "Only those that have run out of attempts");
  CLI::App* showing =
      learning_->add_subcommand("show", "Print a job, with its program's last status and output");
  showing->add_option("id", arguments_.ids)->required()->expected(1)->allow_extra_args(false);
  learning_->add_subcommand("retry", "Make jobs due now, with all their attempts")
      ->add_option("id", arguments_.ids)
      ->required();
  learning_->add_subcommand("delete", "Remove jobs and their copies of the mail, for good")
      ->add_option("id", arguments_.ids)
      ->required();
  learning_->add_subcommand("rebuild", "List the pool, and restore the queue and its index from the records");
  for (CLI::App* command : {listing, showing}) command->add_flag("--json", arguments_.as_json, "Print JSON");
}

int LearningCommands::run(const Settings& settings) {
  arguments_.command = learning_->get_subcommands().front()->get_name();
  return run_learning_command(settings, arguments_);
}

}  // namespace restante::program
