#include "tools/restante/submission_commands.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/wire/rfc3339.h"
#include "tools/restante/api_client.h"
#include "tools/restante/commands.h"

namespace restante::program {
namespace {

void print_in_full(const Json& it) {
  const auto line = [](std::string_view name, const std::string& value) {
    std::cout << fmt::format("{:<14}{}\n", name, value);
  };
  for (std::string field :
       {"id", "user", "state", "hold_until", "next_attempt", "ended", "attempts", "detail", "bytes"}) {
    const Json& value = it.at(field);
    std::ranges::replace(field, '_', ' ');
    if (!value.is_null() && !plain(value).empty()) line(field, plain(value));
  }
  line("from", "<" + plain(it.at("sender")) + ">");
  for (const Json& to : it.at("recipients")) {
    const std::string reply = to.at("reply");
    line("to", fmt::format("<{}> {}{}{}", plain(to.at("address")), plain(to.at("outcome")),
                           reply.empty() ? "" : ": ", reply));
  }
}

std::optional<int> status_of_refusal(Errc code) {
  switch (code) {
    case Errc::not_found:
    case Errc::closed:
      return EX_NOUSER;
    case Errc::invalid:
      return EX_DATAERR;
    case Errc::over_quota:
      return EX_CANTCREAT;
    case Errc::outcome_unknown:
      return EX_SOFTWARE;  // Not EX_TEMPFAIL, which asks for another try: that could send the mail twice.
    default:
      return std::nullopt;
  }
}

}  // namespace

SubmissionCommands::SubmissionCommands(CLI::App& app)
    : submission_(app.add_subcommand("submission", "Hold outgoing mail until its time, for the SMTP relay")
                      ->require_subcommand(1)) {
  CLI::App* adding =
      submission_->add_subcommand("add", "Hold the message on standard input, and print its id");
  adding->add_option("name", name_, "The account that it belongs to")->required();
  adding->add_option("--from", envelope_.sender, "The envelope's sender; '' for none")
      ->type_name("ADDRESS")
      ->required();
  adding->add_option("--to", envelope_.recipients, "A recipient; repeatable")
      ->type_name("ADDRESS")
      ->allow_extra_args(false)
      ->required();
  auto* until =
      adding->add_option("--hold-until", hold_until_, "Such as 2030-01-31T09:00:00Z")->type_name("TIME");
  adding->add_option("--hold-for", hold_seconds_, "Without either, it goes at once")
      ->type_name("SECONDS")
      ->excludes(until);
  CLI::App* listing =
      submission_->add_subcommand("list", "Print the submissions, in the order of their times");
  listing->add_option("name", name_, "Only this account's");
  CLI::App* showing = submission_->add_subcommand("show", "Print one, with the outcome for each recipient");
  CLI::App* canceling = submission_->add_subcommand("cancel", "Exits 0 only if it will never be sent");
  for (CLI::App* command : {showing, canceling}) command->add_option("id", id_)->required();
  for (CLI::App* command : {adding, listing, showing, canceling})
    command->add_flag("--json", as_json_, "Print JSON");
}

int SubmissionCommands::run(const Settings& settings) const {
  const std::string command = submission_->get_subcommands().front()->get_name();
  if (command == "add") return add(settings);
  if (command == "list") return list(settings);
  return command == "show" ? show(settings) : cancel(settings);
}

int SubmissionCommands::add(const Settings& settings) const {
  Json arguments{{"name", name_}, {"from", envelope_.sender}, {"to", envelope_.recipients}};
  if (hold_until_) {
    if (const auto until = wire::parse_rfc3339(*hold_until_); !until)
      return complain(until.error(), EX_USAGE);
    arguments["hold_until"] = *hold_until_;
  } else {
    arguments["hold_for"] = hold_seconds_;
  }
  const Result<std::string> message = read_mail(settings, settings.server.submissions.max_message_bytes);
  if (!message)
    return complain(message.error(), failed_with(message, Errc::too_large) ? EX_DATAERR : EX_IOERR);

  std::optional<Result<Json>> added;
  const Result<void> opened = with_api(settings, [&](admin::Client& client) {
    added = client.call("submit", arguments, admin::Content::from(*message));
    return Result<void>();
  });
  if (!added) return exit_status(opened);
  if (!*added) {
    const std::optional<int> status = status_of_refusal(added->error().code);
    return status ? complain(added->error(), *status) : report(*added, false);
  }
  if (!settings.remote && !settings.server.submissions.relay.address)
    complain({.message = "these settings name no relay; the mail waits for a server that has one"}, EX_OK);
  // It is held now, whatever becomes of the output.
  report(*added, as_json_, [](const Json& it) { std::cout << plain(it.at("id")) << '\n'; });
  return EX_OK;
}

int SubmissionCommands::list(const Settings& settings) const {
  const Json arguments = name_.empty() ? Json::object() : Json{{"name", name_}};
  return report(call_api(settings, "list_submissions", arguments), as_json_, [](const Json& all) {
    for (const Json& it : all)
      std::cout << fmt::format("{} {:<8} {} {}\n", plain(it.at("id")), plain(it.at("state")),
                               plain(it.at("hold_until")), plain(it.at("user")));
  });
}

int SubmissionCommands::show(const Settings& settings) const {
  return report(call_api(settings, "get_submission", {{"id", id_}}), as_json_, print_in_full);
}

int SubmissionCommands::cancel(const Settings& settings) const {
  const Result<Json> cancelled = call_api(settings, "cancel_submission", {{"id", id_}});
  return failed_with(cancelled, Errc::conflict) ? complain(cancelled.error(), EX_NOPERM)
                                                : report(cancelled, as_json_);
}

}  // namespace restante::program
