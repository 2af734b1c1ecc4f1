#include "tools/restante/commands/jobs.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/plan.h"
#include "core/jobs/runner.h"
#include "core/wire/rfc3339.h"
#include "io/counted.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

using jobs::State;

State state_of(const Json& job) { return jobs::state_named(plain(job.at("state"))).value_or(State::failed); }

// This command writes times as IMAP does.
void respell_times(Json& job) {
  for (const char* field : {"planned", "since"})
    job[field] = wire::imap_date_time(wire::parse_rfc3339(plain(job.at(field))).value_or(wire::DateTime()));
}

void print_line(const Json& job) {
  const std::string user = job.at("user");
  std::cout << fmt::format("{}\t{}\t{}\t{}\t{}\n", plain(job.at("id")), plain(job.at("state")),
                           plain(job.at("kind")), user.empty() ? "all accounts" : user,
                           plain(job.at("since")));
}

void print_job(const Json& job) {
  print_line(job);
  for (const Json& target : job.at("targets"))
    std::cout << fmt::format("{:?}: {}, {}\n", plain(target.at("mailbox")),
                             counted(target.at("messages"), "message"), counted(target.at("bytes"), "byte"));
  for (const Json& note : job.at("notes")) std::cout << plain(note) << '\n';
  if (removes_mail(jobs::kind_named(plain(job.at("kind"))).value_or(jobs::Kind::scrub))) {
    if (job.at("targets").empty()) std::cout << "no message matches\n";
  } else if (state_of(job) >= State::running && plain(job.at("kind")) == name_of(jobs::Kind::retention)) {
    std::cout << fmt::format("{}, {} of them near their quota; {} removed, {}\n",
                             counted(job.at("accounts"), "account"), plain(job.at("near_quota")),
                             counted(job.at("removed"), "message"), counted(job.at("left_wrong"), "failure"));
  } else if (state_of(job) >= State::running) {
    std::cout << fmt::format("{}, {} of them idle; {} found, {} left wrong\n",
                             counted(job.at("accounts"), "account"), plain(job.at("skipped")),
                             plain(job.at("findings")), plain(job.at("left_wrong")));
  }
  if (const std::string error = job.at("error"); !error.empty())
    std::cout << fmt::format("cause: {:?}\n", error);
}

int list_jobs(const Settings& settings, const JobArguments& given) {
  Json arguments = Json::object();
  if (!given.user.empty()) arguments["name"] = given.user;
  if (!given.state.empty()) arguments["state"] = given.state;
  Result<Json> all = call_api(settings, "list_jobs", arguments);
  if (all) std::ranges::for_each(*all, respell_times);
  return report(all, given.as_json, [](const Json& listed) { std::ranges::for_each(listed, print_line); });
}

// So that a slip is told apart from a fault, and needs no store.
Result<void> check_request(const JobArguments& given) {
  if (given.user.empty() && !given.is_for_all) return fail(Errc::invalid, "name an account, or say --all");
  jobs::Request request{.kind = jobs::kind_named(given.kind).value(),
                        .user = given.user,
                        .repairs = given.repairs,
                        .skips_idle = given.skips_idle,
                        .mailbox = given.mailbox,
                        .text = given.text};
  if (given.older_than_days) request.older_than = 24h * *given.older_than_days;
  TRY(canonical(request));
  return {};
}

Result<Json> act(admin::Client& client, const JobArguments& given) {
  if (given.kind.empty()) {
    const bool changes = given.command == "apply" || given.command == "cancel";
    return client.call(changes ? given.command + "_job" : "get_job", {{"id", given.id}});
  }
  Json arguments{{"kind", given.kind},
                 {"all", given.is_for_all},
                 {"repair", given.repairs},
                 {"skip_idle", given.skips_idle},
                 {"apply", given.command == "run"}};
  for (const auto& [name, text] : {std::pair("name", given.user),
                                   {"mailbox", given.mailbox},
                                   {"text", given.text},
                                   {"key", given.key}}) {
    if (!text.empty()) arguments[name] = text;
  }
  if (given.older_than_days) arguments["older_than_days"] = *given.older_than_days;
  return client.call("post_job", arguments);
}

// With the defaults, a retention job would pass over the site's rules, and yet count as done.
Result<bool> lacks_rules(const Settings& settings, admin::Client& client, const JobArguments& given) {
  if (settings.has_file || settings.remote) return false;
  const std::string_view retention = name_of(jobs::Kind::retention);
  if (!given.kind.empty()) return given.kind == retention;
  const Json job = TRY(client.call("get_job", {{"id", given.id}}));
  return plain(job.at("kind")) == retention && !has_ended(state_of(job));
}

// On a store there may be no server, so the command stands in for one.
Result<Json> wait_for_end(const Settings& settings, admin::Client& client, const std::string& id) {
  const auto show = [&](State state, std::uint64_t accounts) {
    show_progress(fmt::format("{} {}: {}", id, name_of(state), counted(accounts, "account")));
  };
  if (admin::Service* service = client.local_service()) {
    jobs::JobStore job_store(service->mail, settings.server.jobs);
    TRY(see_through(job_store, server::job_contexts(service->mail, settings.server, settings.has_file), id,
                    [&](const jobs::Job& job) { show(job.state, job.checkpoint.accounts); }));
  }
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 1s)) {
    Json job = TRY(client.call("get_job", {{"id", id}}));
    if (has_ended(state_of(job))) return job;
    if (state_of(job) == State::planned)
      return fail(Errc::conflict, "the job is only planned; apply it first");
    show(state_of(job), job.at("accounts"));
    TRY(sleep_for(pause));
  }
}

int status_of(const Json& ended) {
  if (state_of(ended) == State::done) return ended.at("left_wrong") == 0 ? EX_OK : EX_DATAERR;
  return state_of(ended) == State::failed ? EX_DATAERR : EX_TEMPFAIL;
}

}  // namespace

int run_job_command(const Settings& settings, const JobArguments& arguments) {
  const std::string& command = arguments.command;
  if (command == "list") return list_jobs(settings, arguments);
  if (command == "rebuild") {
    return report(call_api(settings, "rebuild_jobs", Json::object()), false,
                  [](const Json& answer) { std::cout << counted(answer.at("jobs"), "job") << '\n'; });
  }
  if (!arguments.kind.empty()) {
    if (const Result<void> checked = check_request(arguments); !checked)
      return complain(checked.error(), EX_USAGE);
  }
  const bool waits = command == "wait" || ((command == "run" || command == "apply") && !arguments.detaches);
  Json job;
  const Result<void> done = with_api(settings, [&](admin::Client& client) -> Result<void> {
    if (waits && TRY(lacks_rules(settings, client, arguments)))
      return fail(Errc::invalid,
                  "a retention job needs the site's configuration: give --config, or leave the job to a "
                  "server with --server or --detach");
    job = TRY(act(client, arguments));
    if (waits) job = TRY(wait_for_end(settings, client, job.at("id")));
    return {};
  });
  show_progress("");
  if (!done) return exit_status(done);
  respell_times(job);
  const int status = report(job, arguments.as_json, print_job);
  return status == EX_OK && waits ? status_of(job) : status;
}

}  // namespace restante::program
