#include "tools/restante/cli/address_commands.h"

#include <fmt/ranges.h>

#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/size_option.h"
#include "tools/restante/commands/api_client.h"

namespace restante::program {
namespace {

void print_domains(const Json& all) {
  for (const Json& it : all) {
    std::string line = plain(it.at("domain"));
    if (it.at("default") == true) line += "\tdefault";
    if (it.at("quota_bytes") != 0) line += fmt::format("\t{} bytes", plain(it.at("quota_bytes")));
    if (it.at("quota_messages") != 0) line += fmt::format("\t{} messages", plain(it.at("quota_messages")));
    std::cout << line << '\n';
  }
}

void print_aliases(const Json& all) {
  for (const Json& it : all)
    std::cout << fmt::format("{}\t{}\n", plain(it.at("address")),
                             fmt::join(it.at("targets").get<std::vector<std::string>>(), " "));
}

// What adds may be the first command on a store.
embedded::Role role_of(const std::string& command) {
  return command == "add" ? embedded::Role::first_command : embedded::Role::command;
}

}  // namespace

AddressCommands::AddressCommands(CLI::App& app)
    : domain_(app.add_subcommand("domain", "Manage the site's domains")->require_subcommand(1)),
      alias_(app.add_subcommand("alias", "Manage addresses that lead to others")->require_subcommand(1)) {
  CLI::App* entering = domain_->add_subcommand("add", "Enter a domain, or change what is given of it");
  entering->add_option("domain", name_)->required();
  add_size_option(*entering, "--quota", quota_bytes_, "Of its new accounts, such as 5G; 0 is no limit");
  entering->add_option("--messages", quota_messages_, "Likewise")->transform(decimal());
  entering->add_flag_callback("--default", [this] { is_default_ = true; }, "Bare names are in this domain");
  entering->add_flag_callback(
              "--no-default", [this] { is_default_ = false; }, "They no longer are")
      ->excludes("--default");
  domain_->add_subcommand("list", "Print the domains that have been entered")
      ->add_flag("--json", as_json_, "Print JSON");
  domain_->add_subcommand("remove", "Remove a domain that has no accounts or aliases")
      ->add_option("domain", name_)
      ->required();

  CLI::App* adding = alias_->add_subcommand("add", "Add targets to an alias");
  alias_->add_subcommand("list", "Print each alias and its targets")
      ->add_flag("--json", as_json_, "Print JSON");
  CLI::App* removing = alias_->add_subcommand("remove", "Remove an alias, or only the given targets");
  for (CLI::App* command : {adding, removing}) {
    command->add_option("address", name_, "@DOMAIN is a catch-all")->required();
    command->add_option("target", targets_, "An address; @DOMAIN keeps the local part")
        ->delimiter(',')
        ->required(command == adding);
  }
}

int AddressCommands::run(const Settings& settings) const {
  return domain_->parsed() ? run_on_domains(settings, domain_->get_subcommands().front()->get_name())
                           : run_on_aliases(settings, alias_->get_subcommands().front()->get_name());
}

int AddressCommands::run_on_domains(const Settings& settings, const std::string& command) const {
  if (command == "list")
    return report(call_api(settings, "list_domains", Json::object()), as_json_, print_domains);
  Json arguments{{"domain", name_}};
  if (quota_bytes_) arguments["quota_bytes"] = *quota_bytes_;
  if (quota_messages_) arguments["quota_messages"] = *quota_messages_;
  if (is_default_) arguments["default"] = *is_default_;
  return report(call_api(settings, command + "_domain", arguments, role_of(command)), false);
}

int AddressCommands::run_on_aliases(const Settings& settings, const std::string& command) const {
  if (command == "list")
    return report(call_api(settings, "list_aliases", Json::object()), as_json_, print_aliases);
  return report(
      call_api(settings, command + "_alias", {{"address", name_}, {"targets", targets_}}, role_of(command)),
      false);
}

}  // namespace restante::program
