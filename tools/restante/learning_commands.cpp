#include "tools/restante/learning_commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sysexits.h>

#include "core/jobs/learning/queue.h"
#include "core/mail/directory.h"
#include "core/mail/sharing.h"
#include "tools/restante/commands.h"
#include "tools/restante/json.h"
#include "tools/restante/store.h"

namespace restante::program {
namespace {

using jobs::learning::JobId;
using jobs::learning::Queue;

std::string in_utc(WallTime time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(time.time_since_epoch() / 1s)));
}

nlohmann::json describe(const Queue::Listed& listed) {
  const jobs::learning::Job& job = listed.job;
  nlohmann::json fields{{"id", listed.id.text()},
                        {"account", listed.account_name},
                        {"lesson", name_of(job.lesson)},
                        {"state", job.hint()},
                        {"bytes", listed.bytes},
                        {"created", in_utc(job.created)},
                        {"attempts", job.attempts},
                        {"due", nullptr},
                        {"status", nullptr},
                        {"output", nullptr}};
  if (!job.is_dead) fields["due"] = in_utc(job.due);
  if (job.failure) fields["output"] = job.failure->output;
  if (job.failure && job.failure->status) fields["status"] = *job.failure->status;
  return fields;
}

void show(const Queue::Listed& listed, bool as_json) {
  const nlohmann::json fields = describe(listed);
  if (as_json) return print_json(fields);
  for (const auto& [name, value] : fields.items()) {
    if (value.is_null()) continue;
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (name == "output") text = fmt::format("{:?}", text);  // It can quote the mail, control codes and all.
    std::cout << name << ": " << text << '\n';
  }
}

Result<void> list(mail::Context& context, const std::optional<std::string>& name, bool only_dead,
                  bool as_json) {
  nlohmann::json all = nlohmann::json::array();
  const auto print = [&](const Queue::Listed& it) {
    if (only_dead && !it.job.is_dead) return;
    if (as_json) return all.push_back(describe(it));
    std::cout << fmt::format("{} {} {} {} {}\n", it.id.text(), it.job.hint(), name_of(it.job.lesson),
                             it.job.attempts, it.account_name);
  };
  Queue queue(context);
  if (!name) {
    TRY(queue.for_each(print));
  } else if (*name == "#public") {
    TRY(tolerate(Errc::not_found, queue.for_each_of(mail::public_account, print)));
  } else {
    TRY(queue.for_each_of(TRY(mail::Directory(context).find(*name)).account, print));
  }
  if (as_json) print_json(all);
  return {};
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
    if (!JobId::parse(id))
      return complain({Errc::invalid, fmt::format("{:?} is no id of a learning job", id)}, EX_DATAERR);
  }
  const int status = exit_status(with_mail(settings, embedded::Role::command,
                                           [this](mail::Context& context) { return run_on(context); }));
  return std::cout.flush() ? status : EX_IOERR;
}

Result<void> LearningCommands::run_on(mail::Context& context) const {
  const std::string command = learning_->get_subcommands().front()->get_name();
  if (command == "list") return list(context, name_, only_dead_, as_json_);
  Queue queue(context);
  if (command == "rebuild") return queue.rebuild();
  // One that has been done since it was listed does not stop the rest.
  Result<void> result;
  for (const std::string& text : ids_) {
    const JobId id = JobId::parse(text).value_or(JobId());
    if (command == "show") {
      show(TRY(queue.find(id)), as_json_);
    } else if (const Result<void> done = command == "retry" ? queue.retry(id) : queue.remove(id); !done) {
      result = fail(text, done.error());
      TRY(tolerate(Errc::not_found, result));
    }
  }
  return result;
}

}  // namespace restante::program
