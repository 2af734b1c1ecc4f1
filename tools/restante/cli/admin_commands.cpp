#include "tools/restante/cli/admin_commands.h"

namespace restante::program {

AdminCommands::AdminCommands(CLI::App& app)
    : session_(app.add_subcommand("session", "See and end users' sessions")->require_subcommand(1)),
      cluster_(app.add_subcommand("cluster", "See the servers and queues of a store")->require_subcommand(1)),
      api_(app.add_subcommand("api", "Call any operation of the admin API, or list them")),
      undo_commands_(app) {
  CLI::App* who = session_->add_subcommand("who", "Print who is logged in to the servers of this machine");
  who->add_option("name", arguments_.name, "Only this account");
  session_->add_subcommand("kick", "End an account's sessions on all servers")
      ->add_option("name", arguments_.name)
      ->required();

  CLI::App* servers = cluster_->add_subcommand("servers", "Print the registered servers and the marks");
  CLI::App* queues =
      cluster_->add_subcommand("queues", "Print each queue's entries, those due, and their delay");
  cluster_->add_subcommand("mark", "Keep out servers that lack a capability, for good; all must have it")
      ->add_option("capability", arguments_.name)
      ->required();
  cluster_->add_subcommand("forget", "Drop the registration of a server that is gone")
      ->add_option("id", arguments_.name)
      ->required();
  for (CLI::App* command : {who, servers, queues})
    command->add_flag("--json", arguments_.as_json, "Print JSON");

  api_->add_option("operation", arguments_.name);
  api_->add_option("arguments", arguments_.words, "NAME=VALUE; repeat a name for a list");
  api_->footer("The answer is JSON. Mail goes through standard input and output.");
}

std::optional<int> AdminCommands::run_without_store() const {
  if (!api_->parsed() || !arguments_.name.empty()) return std::nullopt;
  return list_operations();
}

std::optional<int> AdminCommands::run(const Settings& settings) {
  if (api_->parsed()) return call_operation(settings, arguments_.name, arguments_.words);
  if (!session_->parsed() && !cluster_->parsed()) return undo_commands_.run(settings);
  arguments_.command = (session_->parsed() ? session_ : cluster_)->get_subcommands().front()->get_name();
  return run_admin_command(settings, arguments_);
}

}  // namespace restante::program
