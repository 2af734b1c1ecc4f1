#include "tools/restante/cli/user_commands.h"

#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/size_option.h"
#include "tools/restante/commands/api_client.h"

namespace restante::program {

UserCommands::UserCommands(CLI::App& app)
    : user_(app.add_subcommand("user", "Manage accounts")->require_subcommand(1)) {
  add_command(*user_, "add", "Create an account, with the password from standard input");
  CLI::App* listing = user_->add_subcommand("list", "Print the names of all accounts");
  CLI::App* showing = add_command(*user_, "show", "Print a user's source, state and quota");
  add_command(*user_, "passwd", "Set a new password, from standard input");
  add_command(*user_, "disable", "Refuse a user's logins, and end the sessions; mail still arrives");
  add_command(*user_, "enable", "Allow a disabled user's logins again");
  add_command(*user_, "hold",
              "Put an account on legal hold: none of its mail expires, or can be erased or purged");
  add_command(*user_, "release", "End a legal hold");
  add_command(*user_, "rename", "Give an account a new name; it keeps its mail, quota and shares")
      ->add_option("new-name", other_)
      ->required();
  add_command(*user_, "purge", "Remove an account and all its mail, for good")
      ->add_flag("--yes", is_sure_, "Do not ask first on a terminal");

  CLI::App* limiting = add_command(*user_, "quota", "Print an account's usage and quota, after any changes");
  add_size_option(*limiting, "--bytes", quota_.bytes, "Such as 2G; 0 is no limit");
  limiting->add_option("--messages", quota_.messages, "0 is no limit")->transform(decimal());
  limiting->add_option("--exempt", quota_.exempt, "This mailbox does not count")->allow_extra_args(false);
  limiting->add_option("--count", quota_.counted, "This mailbox counts again")->allow_extra_args(false);

  CLI::App* passwords =
      user_->add_subcommand("app-password", "Manage further passwords, one for each mail program")
          ->require_subcommand(1);
  CLI::App* drawing = add_command(*passwords, "add", "Draw one, and print it");
  CLI::App* labels = add_command(*passwords, "list", "Print the label of each, and when it was drawn");
  CLI::App* revoking = add_command(*passwords, "revoke", "Revoke one, and end the user's sessions");
  for (CLI::App* command : {drawing, revoking})
    command->add_option("label", other_, "Such as phone")->required();
  for (CLI::App* command : {listing, showing, limiting, labels})
    command->add_flag("--json", as_json_, "Print JSON");
}

CLI::App* UserCommands::add_command(CLI::App& under, const std::string& name, const std::string& help) {
  CLI::App* command = under.add_subcommand(name, help);
  command->add_option("name", name_, "local or local@domain")->required();
  return command;
}

int UserCommands::run(const Settings& settings) const {
  const CLI::App* chosen = user_->get_subcommands().front();
  const std::string& command = chosen->get_name();
  if (command == "add") return add_user(settings, name_);
  if (command == "list") return list_users(settings, as_json_);
  if (command == "show") return show_user(settings, name_, as_json_);
  if (command == "passwd") return change_password(settings, name_);
  if (command == "purge") return purge_user(settings, name_, is_sure_);
  if (command == "quota") return change_quota(settings, name_, quota_, as_json_);
  if (command == "rename")
    return report(call_api(settings, "rename_account", {{"name", name_}, {"to", other_}}), false);
  if (command == "hold" || command == "release")
    return report(call_api(settings, "set_hold", {{"name", name_}, {"held", command == "hold"}}), false);
  if (command == "app-password")
    return run_on_app_passwords(settings, chosen->get_subcommands().front()->get_name());
  return report(call_api(settings, "set_disabled", {{"name", name_}, {"disabled", command == "disable"}}),
                false);
}

int UserCommands::run_on_app_passwords(const Settings& settings, const std::string& command) const {
  if (command == "list") return list_app_passwords(settings, name_, as_json_);
  return report(call_api(settings, command + "_app_password", {{"name", name_}, {"label", other_}}), false,
                [](const Json& answer) {
                  if (answer.contains("password")) std::cout << plain(answer.at("password")) << '\n';
                });
}

}  // namespace restante::program
