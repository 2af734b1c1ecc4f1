#include "tools/restante/commands/learning.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/learning/job.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

void print_learning_job(const Json& job) {
  for (const auto& [name, value] : job.items()) {
    if (value.is_null()) continue;
    // The output can quote the mail, control codes and all.
    std::cout << name << ": " << (name == "output" ? fmt::format("{:?}", plain(value)) : plain(value))
              << '\n';
  }
}

void print_learning_jobs(const Json& all) {
  for (const Json& job : all)
    std::cout << fmt::format("{} {} {} {} {}\n", plain(job.at("id")), plain(job.at("state")),
                             plain(job.at("lesson")), plain(job.at("attempts")), plain(job.at("account")));
}

// One that has been done since it was listed does not stop the rest.
Result<void> call_for_each(admin::Client& client, const std::string& operation,
                           const std::vector<std::string>& ids) {
  Result<void> result;
  for (const std::string& id : ids) {
    if (const Result<Json> done = client.call(operation, {{"id", id}}); !done) {
      result = fail(id, done.error());
      TRY(tolerate(Errc::not_found, result));
    }
  }
  return result;
}

}  // namespace

int run_learning_command(const Settings& settings, const LearningArguments& given) {
  for (const std::string& id : given.ids) {
    if (!jobs::learning::JobId::parse(id))
      return complain({Errc::invalid, fmt::format("{:?} is no id of a learning job", id)}, EX_DATAERR);
  }
  const std::string& command = given.command;
  if (command == "show")
    return report(call_api(settings, "get_learning", {{"id", given.ids.front()}}), given.as_json,
                  print_learning_job);
  if (command == "rebuild") return report(call_api(settings, "rebuild_learning", Json::object()), false);
  if (command == "list") {
    Json arguments{{"dead", given.only_dead}};
    if (given.name) arguments["name"] = *given.name;
    return report(call_api(settings, "list_learning", arguments), given.as_json, print_learning_jobs);
  }
  return exit_status(with_api(settings, [&](admin::Client& client) {
    return call_for_each(client, command + "_learning", given.ids);
  }));
}

}  // namespace restante::program
