#include "tools/restante/commands/submissions.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/wire/rfc3339.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

void print_submission(const Json& it) {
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
    case Errc::no_account:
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

int add_submission(const Settings& settings, const SubmissionArguments& given) {
  Json arguments{{"name", given.name}, {"from", given.envelope.sender}, {"to", given.envelope.recipients}};
  if (given.allows_any_sender) arguments["any_sender"] = true;
  if (given.hold_until) {
    if (const auto until = wire::parse_rfc3339(*given.hold_until); !until)
      return complain(until.error(), EX_USAGE);
    arguments["hold_until"] = *given.hold_until;
  } else {
    arguments["hold_for"] = given.hold_seconds;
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
  report(*added, given.as_json, [](const Json& it) { std::cout << plain(it.at("id")) << '\n'; });
  return EX_OK;
}

int list_submissions(const Settings& settings, const SubmissionArguments& given) {
  const Json arguments = given.name.empty() ? Json::object() : Json{{"name", given.name}};
  return report(call_api(settings, "list_submissions", arguments), given.as_json, [](const Json& all) {
    for (const Json& it : all)
      std::cout << fmt::format("{} {:<8} {} {}\n", plain(it.at("id")), plain(it.at("state")),
                               plain(it.at("hold_until")), plain(it.at("user")));
  });
}

int show_submission(const Settings& settings, const SubmissionArguments& given) {
  return report(call_api(settings, "get_submission", {{"id", given.id}}), given.as_json, print_submission);
}

int cancel_submission(const Settings& settings, const SubmissionArguments& given) {
  const Result<Json> cancelled = call_api(settings, "cancel_submission", {{"id", given.id}});
  return failed_with(cancelled, Errc::conflict) ? complain(cancelled.error(), EX_NOPERM)
                                                : report(cancelled, given.as_json);
}

}  // namespace

int run_submission_command(const Settings& settings, const SubmissionArguments& given) {
  if (given.command == "add") return add_submission(settings, given);
  if (given.command == "list") return list_submissions(settings, given);
  return given.command == "show" ? show_submission(settings, given) : cancel_submission(settings, given);
}

}  // namespace restante::program
