#include "tools/restante/cli/system_commands.h"

#include "tools/restante/cli/decimal_option.h"

namespace restante::program {

SystemCommands::SystemCommands(CLI::App& app)
    : system_(app.add_subcommand("system", "Move the store-wide state to a Ceph pool of its own, or back")
                  ->require_subcommand(1)) {
  app.add_option("--system-pool", pool_, "On Ceph: the pool of the store-wide state")->type_name("NAME");
  CLI::App* showing = system_->add_subcommand("status", "Print where the state is, and any unfinished move");
  CLI::App* starting = system_->add_subcommand("init", "Give a new store its system pool");
  CLI::App* migrating = system_->add_subcommand("migrate", "Move the state to the system pool; servers stop");
  CLI::App* verifying =
      system_->add_subcommand("verify", "Compare both ends of the last move with its digest");
  CLI::App* aborting = system_->add_subcommand("abort", "Give up an unfinished move");
  CLI::App* reverting =
      system_->add_subcommand("revert", "Move the state back to the index pool; servers stop");
  CLI::App* recovering =
      system_->add_subcommand("recover", "Make the store usable after the loss of a pool or its fence");
  CLI::App* cleaning = system_->add_subcommand("cleanup", "Remove the quarantine and unfinished copies");

  for (CLI::App* command : {starting, migrating, aborting, reverting, cleaning}) {
    auto* waits =
        command->add_flag("--wait", arguments_.waits, "For another tool, and take over if it has died");
    command->add_option("--stale-after", arguments_.stale_seconds, "It has died after this silence; 180")
        ->type_name("SECONDS")
        ->transform(decimal())
        ->check(CLI::Range(1, 86'400))
        ->needs(waits);
  }
  for (CLI::App* command : {migrating, reverting})
    command->add_flag("--copy-only", arguments_.copies_only,
                      "Stop before the switch; run it again, or abort");
  verifying->add_flag("--source-only", arguments_.is_source_only, "Once servers have used the copy");
  cleaning->add_option("--grace", arguments_.grace_seconds, "Keep a younger quarantine; a week")
      ->type_name("SECONDS")
      ->transform(decimal());
  for (CLI::App* command :
       {showing, starting, migrating, verifying, aborting, reverting, recovering, cleaning})
    command->add_flag("--json", arguments_.as_json, "Print JSON");
}

Result<void> SystemCommands::apply_pool_flag(Settings& settings) const {
  if (!pool_.empty()) settings.ceph.system_pool = pool_;
  if (settings.uses_ceph() || (pool_.empty() && !is_chosen())) return {};
  return fail(Errc::invalid, "only a store on Ceph has a system pool; the embedded store needs none");
}

int SystemCommands::run(const Settings& settings) {
  arguments_.command = system_->get_subcommands().front()->get_name();
  return run_system_command(settings, arguments_);
}

}  // namespace restante::program
