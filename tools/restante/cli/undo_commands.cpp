#include "tools/restante/cli/undo_commands.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/mail/history/event.h"
#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/commands/undo.h"

namespace restante::program {
namespace {

std::string argument_for(std::string option) {
  option.erase(0, option.find_first_not_of('-'));
  std::ranges::replace(option, '-', '_');
  return option;
}

}  // namespace

template <class Value>
CLI::Option* UndoCommands::add_argument(CLI::App& command, const std::string& option,
                                        const std::string& help) {
  return command
      .add_option_function<Value>(
          option, [this, option](const Value& value) { arguments_[argument_for(option)] = value; }, help)
      ->check([](const std::string& given) { return given.empty() ? "it is empty" : ""; });
}

CLI::Option* UndoCommands::add_switch(CLI::App& command, const std::string& option, const std::string& help) {
  return command.add_flag_callback(option, [this, option] { arguments_[argument_for(option)] = true; }, help);
}

UndoCommands::UndoCommands(CLI::App& app)
    : undoing_(app.add_subcommand("undo", "Bring back the mail and mailboxes that have been removed")),
      erasing_(app.add_subcommand("erase", "Remove messages for good, with all their copies and traces")),
      listing_(app.add_subcommand("history", "Print who has done what in an account, the oldest first")),
      tracing_(app.add_subcommand("trace", "Tell a mail's story, and where it is now")) {
  using Text = std::string;
  for (CLI::App* command : {undoing_, erasing_, listing_, tracing_}) {
    add_argument<Text>(*command, "name", "An account, or #public")->required();
    command->add_flag("--json", as_json_, "Print JSON");
  }
  add_argument<Text>(*tracing_, "query", "A Message-ID, a queue id or a sender")->required();

  for (CLI::App* command : {undoing_, listing_}) {
    add_argument<Text>(*command, "--since", "Only from then on")->type_name("WHEN");
    add_argument<Text>(*command, "--before", "Only up to then")->type_name("WHEN");
    add_argument<Text>(*command, "--session", "Only what this session did")->type_name("ID");
    command->footer(
        "WHEN is an age such as 30m, 2h or 3d, a date in UTC, or a time such as 2027-01-31T14:00:00+01:00.");
  }
  const Text kinds =
      fmt::format("Only such events; repeatable: {}", fmt::join(mail::HistoryEvent::kind_names, ", "));
  add_argument<std::vector<Text>>(*listing_, "--kind", kinds)->allow_extra_args(false)->delimiter(',');
  add_argument<std::uint32_t>(*listing_, "--limit", "Only the newest so many; 1000")->transform(decimal());

  for (CLI::App* command : {undoing_, erasing_}) {
    add_argument<Text>(*command, "--message-id", "Only messages with this Message-ID")->type_name("ID");
    add_argument<Text>(*command, "--search", "Only messages with this in their header or body");
  }
  add_argument<Text>(*undoing_, "--mailbox", "Only this mailbox, and those under it")->type_name("NAME");
  add_switch(*undoing_, "--moves", "Also reverse moves and renames")
      ->excludes(add_switch(*undoing_, "--copies", "Also bring back what another mailbox still has"));
  undoing_->add_flag("--dry-run", is_dry_run_, "Only say what would come back");

  add_argument<Text>(*erasing_, "--mailbox", "Only messages that are or were in this mailbox")
      ->type_name("NAME");
  add_argument<std::uint32_t>(*erasing_, "--uid", "Only this message of the mailbox")
      ->transform(decimal())
      ->needs("--mailbox");
  add_switch(*erasing_, "--removed", "Only messages that no mailbox has any more");
  add_switch(*erasing_, "--dry-run", "Only count them");
  erasing_->add_flag("--yes", is_sure_, "Do not ask first on a terminal");
}

std::optional<int> UndoCommands::run(const Settings& settings) const {
  if (undoing_->parsed()) return run_undo(settings, arguments_, is_dry_run_, as_json_);
  if (erasing_->parsed()) return run_erase(settings, arguments_, is_sure_, as_json_);
  if (listing_->parsed()) return show_history(settings, arguments_, as_json_);
  if (tracing_->parsed()) return show_trace(settings, arguments_, as_json_);
  return std::nullopt;
}

}  // namespace restante::program
