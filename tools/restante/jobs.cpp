#include "tools/restante/jobs.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/plan.h"
#include "core/jobs/runner.h"
#include "core/mail/account_name.h"
#include "core/wire/dates.h"
#include "tools/restante/commands.h"
#include "tools/restante/json.h"
#include "tools/restante/store.h"

namespace restante::program {
namespace {

using jobs::Board;
using jobs::Job;
using jobs::State;

std::string date_of(WallTime time) { return wire::imap_date_time(wire::DateTime::at(time)); }

nlohmann::json to_json(const Board::Posted& it) {
  const jobs::Request& request = it.job.plan.request;
  const jobs::Checkpoint& result = it.job.checkpoint;
  nlohmann::json targets = nlohmann::json::array();
  for (const jobs::Target& target : it.job.plan.targets)
    targets.push_back(
        {{"mailbox", target.name}, {"messages", target.usage.messages}, {"bytes", target.usage.bytes}});
  return {{"id", it.id},
          {"kind", name_of(request.kind)},
          {"user", request.user},
          {"state", name_of(it.job.state)},
          {"planned", date_of(it.job.plan.made)},
          {"since", date_of(it.job.since)},
          {"error", it.job.error},
          {"targets", targets},
          {"accounts", result.accounts},
          {"skipped", result.skipped},
          {"findings", result.findings},
          {"left_wrong", result.left_wrong},
          {"notes", result.notes},
          {"takeovers", it.job.takeovers}};
}

void print_line(const Board::Posted& it) {
  const jobs::Request& request = it.job.plan.request;
  std::cout << fmt::format("{}\t{}\t{}\t{}\t{}\n", it.id, name_of(it.job.state), name_of(request.kind),
                           request.is_batch() ? "all accounts" : request.user, date_of(it.job.since));
}

void print_job(const Board::Posted& it, bool as_json) {
  if (as_json) return print_json(to_json(it));
  print_line(it);
  for (const jobs::Target& target : it.job.plan.targets)
    std::cout << fmt::format("{:?}: {} messages, {} bytes\n", target.name, target.usage.messages,
                             target.usage.bytes);
  const jobs::Checkpoint& result = it.job.checkpoint;
  for (const std::string& note : result.notes) std::cout << note << '\n';
  if (removes_mail(it.job.plan.request.kind)) {
    if (it.job.plan.targets.empty()) std::cout << "no message matches\n";
  } else if (it.job.state >= State::running) {
    std::cout << fmt::format("{} accounts, {} of them idle; {} found, {} left wrong\n", result.accounts,
                             result.skipped, result.findings, result.left_wrong);
  }
  if (!it.job.error.empty()) std::cout << fmt::format("cause: {:?}\n", it.job.error);
}

Result<void> list_jobs(Board& board, const JobArguments& arguments) {
  const std::string user = arguments.user.empty() ? "" : TRY(mail::canonical_account_name(arguments.user));
  std::vector<Board::Posted> all;
  TRY(board.for_each(user, jobs::state_named(arguments.state),
                     [&](const std::string& id, const Job& job) -> Result<void> {
                       for (jobs::Target& target : all.emplace_back(id, job).job.plan.targets)
                         target.uids = {};
                       return {};
                     }));
  std::ranges::stable_sort(all, {}, [](const Board::Posted& it) { return it.job.plan.made; });
  nlohmann::json listed = nlohmann::json::array();
  for (const Board::Posted& it : all) arguments.as_json ? listed.push_back(to_json(it)) : print_line(it);
  if (arguments.as_json) print_json(listed);
  return {};
}

Result<jobs::Request> request_of(const JobArguments& arguments) {
  if (arguments.user.empty() && !arguments.is_for_all)
    return fail(Errc::invalid, "name an account, or say --all");
  jobs::Request request{.kind = jobs::kind_named(arguments.kind).value(),
                        .user = arguments.user,
                        .repairs = arguments.repairs,
                        .skips_idle = arguments.skips_idle,
                        .mailbox = arguments.mailbox,
                        .text = arguments.text};
  if (arguments.older_than_days) request.older_than = 24h * *arguments.older_than_days;
  return canonical(request);
}

Result<Board::Posted> act(Board& board, const JobArguments& arguments) {
  const std::string& command = arguments.command;
  if (!arguments.kind.empty()) return board.post(TRY(request_of(arguments)), command == "run", arguments.key);
  Board::Posted it{arguments.id};
  if (command == "apply") {
    it.job = TRY(board.apply(it.id));
  } else {
    it.job = TRY(command == "cancel" ? board.cancel(it.id) : board.find(it.id));
  }
  return it;
}

int status_of(const Job& ended) {
  if (ended.state == State::done) return ended.checkpoint.left_wrong == 0 ? EX_OK : EX_DATAERR;
  return ended.state == State::failed ? EX_DATAERR : EX_TEMPFAIL;
}

}  // namespace

int run_job_command(const Settings& settings, const JobArguments& arguments) {
  const std::string& command = arguments.command;
  if (!arguments.kind.empty()) {
    if (const Result<jobs::Request> request = request_of(arguments); !request)
      return complain(request.error(), EX_USAGE);
  }
  int status = EX_OK;
  const Result<void> done =
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        Board board(context, settings.server.jobs);
        if (command == "list") return list_jobs(board, arguments);
        if (command == "rebuild") {
          std::cout << fmt::format("{} jobs\n", TRY(board.rebuild()));
          return {};
        }
        Board::Posted it = TRY(act(board, arguments));
        if (command == "wait" || ((command == "run" || command == "apply") && !arguments.detaches)) {
          const auto show = [&](const Job& job) {
            show_progress(
                fmt::format("{} {}: {} accounts", it.id, name_of(job.state), job.checkpoint.accounts));
          };
          const Result<Job> ended =
              see_through(board, server::workshops(context, settings.server.search), it.id, show);
          show_progress("");
          it.job = TRY(ended);
          status = status_of(it.job);
        }
        print_job(it, arguments.as_json);
        return {};
      });
  return done ? status : exit_status(done);
}

}  // namespace restante::program
