#include "tools/restante/learning_commands.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/learning/job.h"
#include "tools/restante/api_client.h"
#include "tools/restante/commands.h"

namespace restante::program {
namespace {

void print_job(const Json& job) {
  for (const auto& [name, value] : job.items()) {
    if (value.is_null()) continue;
    // The output can quote the mail, control codes and all.
    std::cout << name << ": " << (name == "output" ? fmt::format("{:?}", plain(value)) : plain(value))
              << '\n';
  }
}

void print_lines(const Json& all) {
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

LearningCommands::LearningCommands(CLI::App& app)
    : learning_(app.add_subcommand("learning", "Manage the messages that wait for the spam filter")
                    ->require_subcommand(1)) {
  CLI::App* listing =
      learning_->add_subcommand("list", "Print each job's id, state, lesson, failed attempts and account");
  listing->add_option("name", name_, "Only of this account, or of #public");
  listing->add_flag("--dead", only_dead_, "Only those that have run out of attempts");
  CLI::App* showing =
      learning_->add_subcommand("show", "Print a job, with its program's last status and output");
  showing->add_option("id", ids_)->required()->expected(1)->allow_extra_args(false);
  learning_->add_subcommand("retry", "Make jobs due now, with all their attempts")
      ->add_option("id", ids_)
      ->required();
  learning_->add_subcommand("delete", "Remove jobs and their copies of the mail, for good")
      ->add_option("id", ids_)
      ->required();
  learning_->add_subcommand("rebuild", "List the pool, and restore the queue and its index from the records");
  for (CLI::App* command : {listing, showing}) command->add_flag("--json", as_json_, "Print JSON");
}

int LearningCommands::run(const Settings& settings) const {
  for (const std::string& id : ids_) {
    if (!jobs::learning::JobId::parse(id))
      return complain({Errc::invalid, fmt::format("{:?} is no id of a learning job", id)}, EX_DATAERR);
  }
  const std::string command = learning_->get_subcommands().front()->get_name();
  if (command == "show")
    return report(call_api(settings, "get_learning", {{"id", ids_.front()}}), as_json_, print_job);
  if (command == "rebuild") return report(call_api(settings, "rebuild_learning", Json::object()), false);
  if (command == "list") {
    Json arguments{{"dead", only_dead_}};
    if (name_) arguments["name"] = *name_;
    return report(call_api(settings, "list_learning", arguments), as_json_, print_lines);
  }
  return exit_status(with_api(
      settings, [&](admin::Client& client) { return call_for_each(client, command + "_learning", ids_); }));
}

}  // namespace restante::program
