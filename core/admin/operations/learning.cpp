#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/jobs/learning/queue.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

using jobs::learning::JobId;
using jobs::learning::Queue;

Json json_of(const Queue::Listed& listed) {
  const jobs::learning::Job& job = listed.job;
  return {{"id", listed.id.text()},
          {"account", listed.account_name},
          {"lesson", name_of(job.lesson)},
          {"state", job.hint()},
          {"bytes", listed.bytes},
          {"created", wire::rfc3339(job.created)},
          {"attempts", job.attempts},
          {"due", job.is_dead ? Json() : Json(wire::rfc3339(job.due))},
          {"status", job.failure && job.failure->status ? Json(*job.failure->status) : Json()},
          {"output", job.failure ? Json(job.failure->output) : Json()}};
}

Result<JobId> id_of(const Call& call) {
  const std::optional<JobId> id = JobId::parse(call.text("id"));
  if (!id) return jobs::learning::no_such_job();
  return *id;
}

Result<Json> list_lessons(Call& call) {
  if (TRY(call.names_unmade_account())) return Json::array();
  Json all = Json::array();
  const auto keep = [&](const Queue::Listed& it) {
    if (it.job.is_dead || !call.truth("dead")) all.push_back(json_of(it));
  };
  Queue queue(call.context());
  const Result<void> listed =
      call.has("name") ? queue.for_each_of(TRY(call.account()).id(), keep) : queue.for_each(keep);
  TRY(call.text("name") == public_name ? tolerate(Errc::not_found, listed) : listed);
  return all;
}

Result<Json> get_lesson(Call& call) { return json_of(TRY(Queue(call.context()).find(TRY(id_of(call))))); }
Result<Json> retry_lesson(Call& call) { return done(Queue(call.context()).retry(TRY(id_of(call)))); }
Result<Json> delete_lesson(Call& call) { return done(Queue(call.context()).remove(TRY(id_of(call)))); }
Result<Json> rebuild_lessons(Call& call) { return done(Queue(call.context()).rebuild()); }

}  // namespace

std::vector<Operation> learning_operations() {
  const std::string job = R"({"id": "string", "account": "string", "lesson": "string", "state": "string",
      "bytes": "integer", "created": "time", "attempts": "integer", "due?": "time", "status?": "integer",
      "output?": "string"})";
  return {
      // A program's output can quote the mail.
      {"list_learning", "GET", "/v1/learning", "List the messages that wait for the spam filter",
       R"({"name?": "string: Only this account's", "dead?": "boolean: Only those out of attempts"})",
       "[" + job + "]", list_lessons, Operation::Mail::shown},
      {"get_learning", "GET", "/v1/learning/{id}", "Show a learning job", "{}", job, get_lesson,
       Operation::Mail::shown},
      {"retry_learning", "POST", "/v1/learning/{id}/retry", "Make a learning job due now", "{}", "{}",
       retry_lesson},
      {"delete_learning", "DELETE", "/v1/learning/{id}", "Remove a learning job and its copy of the mail",
       "{}", "{}", delete_lesson},
      {"rebuild_learning", "POST", "/v1/queues/learning/rebuild",
       "List the pool, and restore the learning queue", "{}", "{}", rebuild_lessons},
  };
}

}  // namespace restante::admin
