#include "tools/restante/cli/job_commands.h"

#include "core/jobs/job.h"
#include "tools/restante/cli/decimal_option.h"

namespace restante::program {
namespace {

void add_request_options(CLI::App& command, JobArguments& to) {
  const CLI::Validator is_given([](const std::string& value) { return value.empty() ? "it is empty" : ""; },
                                "");
  command.add_option("kind", to.kind)->required()->check(CLI::IsMember(jobs::kind_names()));
  auto* user = command.add_option("name", to.user, "An account");
  command.add_flag("--all", to.is_for_all, "Every account, as one batch")->excludes(user);
  command.add_flag("--repair", to.repairs, "For scrub and index-check");
  command.add_flag("--skip-idle", to.skips_idle, "For scrub");
  // An unset variable in a script must not widen an expunge.
  command.add_option("--mailbox", to.mailbox, "For mailbox-delete; for expunge, instead of all")
      ->check(is_given);
  command.add_option("--older-than", to.older_than_days, "For expunge: in its mailbox for that long")
      ->type_name("DAYS")
      ->transform(decimal())
      ->transform(is_given)
      ->check(CLI::Range(0, 100'000));
  command.add_option("--text", to.text, "For expunge: in the header or body, as IMAP's TEXT")
      ->check(is_given);
  command.add_option("--key", to.key, "Asking again with the same key gives the same job")->check(is_given);
}

}  // namespace

JobCommands::JobCommands(CLI::App& app)
    : job_(app.add_subcommand("job", "Plan, run and follow maintenance jobs")->require_subcommand(1)) {
  CLI::App* planning = job_->add_subcommand("plan", "Say what a job would do, and keep the plan for an hour");
  CLI::App* applying = job_->add_subcommand("apply", "Carry out a plan, unless it has drifted");
  CLI::App* running = job_->add_subcommand("run", "Plan and apply");
  CLI::App* waiting =
      job_->add_subcommand("wait", "Return once a job has ended; run it here if no server does");
  CLI::App* showing = job_->add_subcommand("show", "Print a job's plan, state and findings");
  CLI::App* cancelling = job_->add_subcommand("cancel", "Stop a job, or withdraw a plan");
  CLI::App* listing = job_->add_subcommand("list", "Print the jobs that are kept, the oldest first");
  job_->add_subcommand("rebuild", "Make the queue and the list again from the records; lists the pool");

  for (CLI::App* command : {planning, running}) add_request_options(*command, arguments_);
  for (CLI::App* command : {applying, waiting, showing, cancelling})
    command->add_option("id", arguments_.id)->required();
  for (CLI::App* command : {applying, running})
    command->add_flag("--detach", arguments_.detaches, "Leave it to the servers");
  listing->add_option("name", arguments_.user, "Only those of this account");
  listing->add_option("--state", arguments_.state)->check(CLI::IsMember(jobs::state_names()));
  for (CLI::App* command : {planning, applying, running, waiting, showing, cancelling, listing})
    command->add_flag("--json", arguments_.as_json, "Print JSON");
}

int JobCommands::run(const Settings& settings) {
  arguments_.command = job_->get_subcommands().front()->get_name();
  return run_job_command(settings, arguments_);
}

}  // namespace restante::program
