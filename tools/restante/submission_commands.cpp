#include "tools/restante/submission_commands.h"

#include <fmt/chrono.h>
#include <sysexits.h>

#include <cstdio>
#include <ctime>

#include "core/jobs/submissions/submissions.h"
#include "core/mime/saved_message.h"
#include "real/posix.h"
#include "tools/restante/commands.h"
#include "tools/restante/json.h"
#include "tools/restante/store.h"

namespace restante::program {
namespace {

namespace submissions = jobs::submissions;
using submissions::Recipient;
using submissions::Submission;

// The zone is required, so that the time means the same on every machine.
Result<WallTime> parse_time(const std::string& text) {
  std::tm given{};
  const char* end = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S%z", &given);
  const auto day = std::chrono::year(given.tm_year + 1900) / (given.tm_mon + 1) / given.tm_mday;
  if (end == nullptr || *end != '\0' || !day.ok()) {
    return fail(
        Errc::invalid,
        fmt::format("{:?} is not a time such as 2030-01-31T09:00:00Z or 2030-01-31T10:00:00+01:00", text));
  }
  return std::chrono::sys_days(day) + 1h * given.tm_hour + 1min * given.tm_min +
         1s * (given.tm_sec - given.tm_gmtoff);
}

std::string text_of(WallTime time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z",
                     fmt::gmtime(static_cast<std::time_t>(time.time_since_epoch() / 1s)));
}

// It stops reading once it has more than `limit`, which submit() then refuses.
Result<std::string> read_message(std::uint64_t limit) {
  mime::SavedMessage saved;
  std::string message;
  std::string piece(1UZ << 20, '\0');
  for (std::size_t count = piece.size(); count == piece.size() && message.size() <= limit;) {
    count = std::fread(piece.data(), 1, piece.size(), stdin);
    if (std::ferror(stdin) != 0) return real::system_failure("standard input");
    message += TRY(saved.convert(std::string_view(piece).substr(0, count)));
  }
  if (!message.ends_with('\n')) message += "\r\n";
  return message;
}

nlohmann::json json_of(const Submission& it) {
  const auto time_if = [](bool applies, WallTime time) {
    return applies ? nlohmann::json(text_of(time)) : nlohmann::json();
  };
  nlohmann::json recipients = nlohmann::json::array();
  for (const Recipient& to : it.recipients)
    recipients.push_back({{"address", to.address}, {"outcome", name_of(to.outcome)}, {"reply", to.reply}});
  return {{"id", it.id()},
          {"user", it.user},
          {"state", name_of(it.state)},
          {"sender", it.sender},
          {"recipients", recipients},
          {"bytes", it.copy.size},
          {"created", text_of(it.created)},
          {"hold_until", text_of(it.hold_until)},
          {"next_attempt", time_if(it.state == submissions::State::pending, it.due)},
          {"ended", time_if(it.has_ended(), it.ended)},
          {"attempts", it.attempts},
          {"detail", it.detail}};
}

void print_in_full(const Submission& it) {
  const auto line = [](std::string_view name, const auto& value) {
    std::cout << fmt::format("{:<14}{}\n", name, value);
  };
  line("id", it.id());
  line("user", it.user);
  line("state", name_of(it.state));
  line("hold until", text_of(it.hold_until));
  if (it.state == submissions::State::pending) line("next attempt", text_of(it.due));
  if (it.has_ended()) line("ended", text_of(it.ended));
  line("attempts", it.attempts);
  if (!it.detail.empty()) line("detail", it.detail);
  line("bytes", it.copy.size);
  line("from", "<" + it.sender + ">");
  for (const Recipient& to : it.recipients)
    line("to",
         fmt::format("<{}> {}{}{}", to.address, name_of(to.outcome), to.reply.empty() ? "" : ": ", to.reply));
}

int status_after_printing(const Result<void>& result) {
  if (!result) return exit_status(result);
  return std::cout.flush() ? EX_OK : EX_IOERR;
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
  const submissions::Options& options = settings.server.submissions;
  const Result<WallTime> until = hold_until_ ? parse_time(*hold_until_) : WallTime();
  if (!until) return complain(until.error(), EX_USAGE);
  const Result<std::string> message = read_message(options.max_message_bytes);
  if (!message) return complain(message.error(), failed_with(message, Errc::invalid) ? EX_DATAERR : EX_IOERR);

  Result<Submission> added;
  bool is_unknown = false;
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        const Result<mail::User> user = auth::Users(context, settings.server.auth).find_recipient(name_);
        is_unknown = failed_with(user, Errc::not_found);
        if (!user) return fail(fmt::format("{:?}", name_), user.error());
        added = submit(context, options, *user, envelope_, *message,
                       hold_until_ ? *until : context.now() + 1s * hold_seconds_);
        TRY(added);
        return {};
      });
  if (is_unknown || failed_with(added, Errc::closed)) return complain(done.error(), EX_NOUSER);
  if (failed_with(added, Errc::invalid)) return complain(added.error(), EX_DATAERR);
  if (failed_with(added, Errc::over_quota)) return complain(added.error(), EX_CANTCREAT);
  // Not EX_TEMPFAIL, which asks for another try: that could send the mail twice.
  if (failed_with(added, Errc::outcome_unknown)) return complain(added.error(), EX_SOFTWARE);
  if (!added || added->state != submissions::State::pending) return exit_status(done);

  if (!options.relay.address)
    complain({.message = "these settings name no relay; the mail waits for a server that has one"}, EX_OK);
  as_json_ ? print_json(json_of(*added)) : void(std::cout << added->id() << '\n');
  return EX_OK;
}

int SubmissionCommands::list(const Settings& settings) const {
  std::vector<Submission> found;
  const auto keep = [&](const Submission& it) { found.push_back(it); };
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        if (name_.empty()) return submissions::list(context, keep);
        return submissions::list(context, TRY(mail::Directory(context).find(name_)).account, keep);
      });
  if (!done) return exit_status(done);
  std::ranges::stable_sort(found, {}, &Submission::hold_until);
  nlohmann::json all = nlohmann::json::array();
  for (const Submission& it : found) {
    if (as_json_) {
      all.push_back(json_of(it));
    } else {
      std::cout << fmt::format("{} {:<8} {} {}\n", it.id(), name_of(it.state), text_of(it.hold_until),
                               it.user);
    }
  }
  if (as_json_) print_json(all);
  return status_after_printing(done);
}

int SubmissionCommands::show(const Settings& settings) const {
  return status_after_printing(
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        const Submission found = TRY(submissions::show(context, id_));
        as_json_ ? print_json(json_of(found)) : print_in_full(found);
        return {};
      }));
}

int SubmissionCommands::cancel(const Settings& settings) const {
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        const Submission cancelled = TRY(submissions::cancel(context, settings.server.submissions, id_));
        if (as_json_) print_json(json_of(cancelled));
        return {};
      });
  return failed_with(done, Errc::conflict) ? complain(done.error(), EX_NOPERM) : status_after_printing(done);
}

}  // namespace restante::program
