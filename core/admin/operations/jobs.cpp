#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/jobs/job_store.h"
#include "core/jobs/plan.h"
#include "core/mail/account/account_name.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

using jobs::JobStore;

JobStore job_store_of(Call& call) { return {call.context(), call.service().jobs}; }

Json json_of(const std::string& id, const jobs::Job& job) {
  const jobs::Checkpoint& result = job.checkpoint;
  Json targets = Json::array();
  for (const jobs::Target& target : job.plan.targets)
    targets.push_back(
        {{"mailbox", target.name}, {"messages", target.usage.messages}, {"bytes", target.usage.bytes}});
  return {{"id", id},
          {"kind", name_of(job.plan.request.kind)},
          {"user", job.plan.request.user},
          {"state", name_of(job.state)},
          {"planned", wire::rfc3339(job.plan.made)},
          {"since", wire::rfc3339(job.since)},
          {"error", job.error},
          {"targets", targets},
          {"accounts", result.accounts},
          {"skipped", result.skipped},
          {"findings", result.findings},
          {"left_wrong", result.left_wrong},
          {"notes", result.notes},
          {"takeovers", job.takeovers},
          {"removed", result.removed},
          {"near_quota", result.near_quota}};
}

std::unexpected<Error> not_one_of(std::string_view argument, const std::vector<std::string>& names) {
  return fail(Errc::invalid, fmt::format("{} must be one of {}", argument, fmt::join(names, ", ")));
}

Result<jobs::Request> request_of(const Call& call) {
  // An unset variable in a script must not widen an expunge.
  for (const char* name : {"name", "mailbox", "text", "key"}) {
    if (call.has(name) && call.text(name).empty())
      return fail(Errc::invalid, fmt::format("{} is empty", name));
  }
  if (call.has("name") == call.truth("all")) return fail(Errc::invalid, "give either name or all");
  const std::optional<jobs::Kind> kind = jobs::kind_named(call.text("kind"));
  if (!kind) return not_one_of("kind", jobs::kind_names());
  jobs::Request request{.kind = *kind,
                        .user = call.text("name"),
                        .repairs = call.truth("repair"),
                        .skips_idle = call.truth("skip_idle"),
                        .mailbox = call.text("mailbox"),
                        .text = call.text("text")};
  if (call.has("older_than_days"))
    request.older_than = 24h * TRY(call.number_within("older_than_days", 0, 100'000));
  return canonical(request);
}

Result<Json> post_job(Call& call) {
  const JobStore::Stored posted =
      TRY(job_store_of(call).post(TRY(request_of(call)), call.truth("apply"), call.text("key")));
  return json_of(posted.id, posted.job);
}

Result<Json> list_jobs(Call& call) {
  const std::string user = call.has("name") ? TRY(mail::canonical_account_name(call.text("name"))) : "";
  const std::optional<jobs::State> state = jobs::state_named(call.text("state"));
  if (call.has("state") && !state) return not_one_of("state", jobs::state_names());
  std::multimap<WallTime, Json> by_age;
  TRY(job_store_of(call).for_each(user, state,
                                  [&](const std::string& id, const jobs::Job& job) -> Result<void> {
                                    by_age.emplace(job.plan.made, json_of(id, job));
                                    return {};
                                  }));
  Json all = Json::array();
  for (auto& [made, job] : by_age) all.push_back(std::move(job));
  return all;
}

template <Result<jobs::Job> (JobStore::*action)(const std::string&)>
Result<Json> on_job(Call& call) {
  return json_of(call.text("id"), TRY((job_store_of(call).*action)(call.text("id"))));
}

Result<Json> rebuild_jobs(Call& call) {
  const std::uint64_t count = TRY(job_store_of(call).rebuild());
  return Json{{"jobs", count}};
}

}  // namespace

std::vector<Operation> job_operations() {
  const std::string job = R"({"id": "string", "kind": "string", "user": "string: Empty for a batch",
      "state": "string", "planned": "time", "since": "time", "error": "string", "accounts": "integer",
      "targets": [{"mailbox": "string", "messages": "integer", "bytes": "integer"}], "skipped": "integer",
      "findings": "integer", "left_wrong": "integer", "notes": ["string"], "takeovers": "integer",
      "removed": "integer: Messages, by a retention job", "near_quota": "integer: Accounts, likewise"})";
  return {
      {"list_jobs", "GET", "/v1/jobs", "List the jobs that are kept, the oldest first",
       R"({"name?": "string: Only this account's", "state?": "string"})", "[" + job + "]", list_jobs},
      {"post_job", "POST", "/v1/jobs", "Plan a job",
       R"({"kind": "string", "name?": "string: An account", "all?": "boolean: Every account, as one batch",
           "repair?": "boolean", "skip_idle?": "boolean", "mailbox?": "string", "older_than_days?": "integer",
           "text?": "string", "apply?": "boolean: Queue it at once",
           "key?": "string: Asking again with the same key gives the same job"})",
       job, post_job},
      {"get_job", "GET", "/v1/jobs/{id}", "Show a job", "{}", job, on_job<&JobStore::find>},
      {"apply_job", "POST", "/v1/jobs/{id}/apply", "Queue a planned job", "{}", job,
       on_job<&JobStore::apply>},
      {"cancel_job", "POST", "/v1/jobs/{id}/cancel", "Stop a job, or withdraw a plan", "{}", job,
       on_job<&JobStore::cancel>},
      {"rebuild_jobs", "POST", "/v1/queues/jobs/rebuild", "List the pool, and restore the queue of jobs",
       "{}", R"({"jobs": "integer"})", rebuild_jobs},
  };
}

}  // namespace restante::admin
