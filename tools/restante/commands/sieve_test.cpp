#include "tools/restante/commands/sieve.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "core/delivery/filtering/filtered_delivery.h"
#include "core/mime/saved_message.h"
#include "core/server/services.h"
#include "core/sieve/addresses.h"
#include "real/posix.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/config/script_files.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

using TryFilters = std::function<Result<sieve::Outcome>(const delivery::Arrival&, sieve::Content&)>;

// Without an account, every mailbox exists and nothing has been seen.
class Stranger final : public sieve::Host {
 public:
  explicit Stranger(const delivery::FilterOptions& options) : options_(options) {}

  Result<std::shared_ptr<const sieve::Script>> find_script(const std::string& name, bool is_global) override {
    if (!is_global) return fail(Errc::invalid, "only with --user can a user's script be included");
    return options_.global.contains(name) ? options_.global.at(name) : nullptr;
  }
  Result<bool> has_mailbox(const sieve::Filing& /*wanted*/) override { return true; }
  Result<bool> has_seen(const std::string& /*key*/) override { return false; }
  Result<bool> may_send_as(const std::string& /*address*/) override { return true; }

 private:
  const delivery::FilterOptions& options_;
};

Result<std::string> read_message(const Settings& settings, const std::string& path) {
  if (path != "-" && std::freopen(path.c_str(), "rbe", stdin) == nullptr) return real::system_failure(path);
  return mime::SavedMessage().convert(TRY(read_mail(settings, settings.server.max_message_bytes)));
}

std::string first_address_in(const sieve::Message& message, std::string_view field) {
  const auto addresses = sieve::addresses_in(message.header()->first(field).value()).sound;
  return addresses.empty() ? "" : addresses.front().spec();
}

Result<delivery::Arrival> arrival_for(const SieveArguments& given, sieve::Content& content) {
  const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, ""));
  delivery::Arrival arrival{
      .sender = given.sender == "<>" ? "" : given.sender, .recipient = given.recipient, .id = "test"};
  if (!arrival.sender)
    arrival.sender = delivery::return_path_of(*message).value_or(first_address_in(*message, "From"));
  if (arrival.recipient.empty())
    arrival.recipient = given.name.empty() ? first_address_in(*message, "To") : given.name;
  return arrival;
}

Json json_of(const sieve::Action& action, std::string_view header) {
  Json it{{"action", name_of(action.kind)}};
  const auto add = [&](const char* key, const auto& value) {
    if (!value.empty()) it[key] = value;
  };
  add("place", action.place);
  if (action.filing) {
    add("mailbox", action.filing->mailbox);
    add("special_use", action.filing->special_use);
    add("mailbox_id", action.filing->mailbox_id);
    add("flags", action.filing->flags);
  }
  add("to", action.recipients);
  add("text", action.text);
  add("program", action.program);
  add("withheld", action.withheld);
  if (*action.header != header) it["header"] = *action.header;
  return it;
}

Result<Json> try_message(const Settings& settings, const SieveArguments& given, const std::string& path,
                         const TryFilters& try_filters) {
  const std::string bytes = TRY(read_message(settings, path));
  sieve::ContentInMemory content(bytes);
  const sieve::Outcome outcome = TRY(try_filters(TRY(arrival_for(given, content)), content));
  const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, ""));
  Json shown{{"message", path}, {"tests", Json::array()}, {"actions", Json::array()}};
  for (const sieve::Outcome::Step& step : outcome.trace)
    shown["tests"].push_back({{"place", step.place},
                              {"test", step.test},
                              {"result", step.note ? Json(*step.note) : Json(step.is_true)}});
  for (const sieve::Action& action : outcome.actions)
    shown["actions"].push_back(json_of(action, message->header()->bytes()));
  if (!outcome.error.empty()) shown["error"] = outcome.error;
  return shown;
}

void print_action(const Json& action) {
  std::cout << action.value("place", "at the end") << ": " << plain(action.at("action"));
  for (const char* key : {"mailbox", "special_use", "mailbox_id", "to", "program", "flags"}) {
    if (action.contains(key))
      std::cout << ' ' << (key == std::string_view("flags") ? "with " : "")
                << action.at(key).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  if (action.contains("header")) std::cout << ", with a changed header";
  if (action.contains("withheld")) std::cout << ", but " << plain(action.at("withheld"));
  std::cout << '\n';
  const std::string text = action.value("text", "");
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    std::cout << "    " << as_column(std::string(take_until(line, '\r'))) << '\n';
  }
}

void print_trial(const Json& trial, bool with_name) {
  if (with_name) std::cout << as_column(trial.at("message")) << ":\n";
  for (const Json& test : trial.at("tests"))
    std::cout << fmt::format("{}: {} is {}\n", plain(test.at("place")), plain(test.at("test")),
                             plain(test.at("result")));
  if (trial.contains("error")) std::cout << "error: " << plain(trial.at("error")) << '\n';
  for (const Json& action : trial.at("actions")) print_action(action);
}

// Errc::invalid also if a script has failed.
Result<void> try_messages(const Settings& settings, const SieveArguments& given,
                          const TryFilters& try_filters) {
  Json all = Json::array();
  for (const std::string& path : given.messages.empty() ? std::vector<std::string>{"-"} : given.messages) {
    const Result<Json> trial = try_message(settings, given, path, try_filters);
    if (!trial) {
      const bool names_it = path == "-" || trial.error().message.starts_with(path);
      const Result<void> failure = names_it ? without_value(trial) : fail(path, trial.error());
      if (given.messages.size() <= 1) return failure;
      complain(failure.error(), EX_DATAERR);
      continue;
    }
    if (!given.as_json) print_trial(*trial, given.messages.size() > 1);
    all.push_back(*trial);
  }
  if (given.as_json) print_json(all);
  if (all.size() < given.messages.size()) return fail(Errc::invalid, "not every message could be tested");
  const bool has_failed = std::ranges::any_of(all, [](const Json& it) { return it.contains("error"); });
  return has_failed ? fail(Errc::invalid, "a script has failed") : Result<void>();
}

Result<void> test_alone(const Settings& settings, const SieveArguments& given, const sieve::Link& script) {
  const delivery::FilterOptions& options = *settings.server.filtering;
  return try_messages(
      settings, given,
      [&](const delivery::Arrival& arrival, sieve::Content& content) -> Result<sieve::Outcome> {
        Stranger host(options);
        const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, ""));
        const sieve::Situation situation{
            .sender = arrival.sender,
            .recipient = arrival.recipient,
            .original_recipient = original_recipient_of(*message, options.language),
            .hostname = settings.server.hostname,
            .id = arrival.id,
            .now = std::chrono::time_point_cast<WallTime::duration>(std::chrono::system_clock::now()),
            .environment = {{"version", options.version}},
            .is_traced = true};
        return filter({&script, 1}, *message, situation, options.language, host);
      });
}

Result<void> test_for_user(const Settings& settings, const SieveArguments& given,
                           const std::optional<sieve::Link>& script) {
  return with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
    auth::Users users(context, settings.server.auth);
    const auth::KnownUser known = TRY(users.look_up(given.name));
    if (!known.account) return fail(Errc::not_found, "the user has no account yet");
    const delivery::Service service = deliveries(settings.server, context, users);
    return try_messages(settings, given, [&](delivery::Arrival arrival, sieve::Content& content) {
      arrival.user = {.name = known.name, .account = *known.account};
      return try_filters(service, arrival, content, script);
    });
  });
}

Result<void> test_scripts(const Settings& settings, const SieveArguments& given) {
  if (given.script.empty()) return test_for_user(settings, given, std::nullopt);
  const sieve::Compiled compiled =
      sieve::compile(given.script, TRY(read_script_file(given.script)),
                     given.name.empty() ? sieve::Language::for_site() : sieve::Language::for_users());
  if (!compiled) return fail(Errc::invalid, given.script + ", " + sieve::text_of(compiled.error()));
  return given.name.empty() ? test_alone(settings, given, *compiled)
                            : test_for_user(settings, given, *compiled);
}

}  // namespace

int test_sieve(const Settings& settings, const SieveArguments& given) {
  if (given.name.empty() && given.script.empty())
    return complain({.message = "give --script FILE, --user NAME, or both"}, EX_USAGE);
  if (settings.remote) return complain({.message = "sieve test needs a store, not --server"}, EX_USAGE);
  return sieve_status(test_scripts(settings, given));
}

}  // namespace restante::program
