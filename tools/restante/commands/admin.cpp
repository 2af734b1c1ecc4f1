#include "tools/restante/commands/admin.h"

#include <fmt/format.h>
#include <sysexits.h>

#include "io/text.h"
#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

void print_columns(const Json& rows, std::initializer_list<const char*> fields) {
  for (const Json& row : rows) {
    std::string line;
    for (const char* field : fields) line += plain(row.at(field)) + '\t';
    line.back() = '\n';
    std::cout << line;
  }
}

void print_cluster(const Json& cluster) {
  print_columns(cluster.at("servers"), {"id", "hostname", "version", "seen", "addresses"});
  for (const Json& mark : cluster.at("marks")) std::cout << "mark\t" << plain(mark) << '\n';
}

// Only a server knows its sessions. On a store, those whose sockets are on this machine are asked.
Result<Json> list_sessions(const Settings& settings, const Json& arguments, bool& is_partial) {
  Json all = Json::array();
  const auto add = [&](const Json& answer) {
    for (const Json& session : answer.at("sessions"))
      all.emplace_back(session)["server"] = answer.at("server");
  };
  if (settings.remote) {
    add(TRY(call_api(settings, "list_sessions", arguments)));
    return all;
  }
  TRY(with_api(settings, [&](admin::Client& store) -> Result<void> {
    const Json cluster = TRY(store.call("get_cluster", Json::object()));
    for (const Json& server : cluster.at("servers")) {
      admin::Client client(store.local_service()->mail.ports().network, {.path = server.at("socket")}, "");
      const Result<Json> answer = plain(server.at("socket")).empty()
                                      ? fail(Errc::unavailable)
                                      : client.call("list_sessions", arguments);
      TRY(tolerate(Errc::unavailable, answer));
      // Another machine's server can have the same path as one here.
      if (answer && answer->at("server") == server.at("id")) {
        add(*answer);
      } else {
        is_partial = true;
        complain({.message = fmt::format("server {} on {:?} cannot be asked from here",
                                         plain(server.at("id")), plain(server.at("hostname")))},
                 EX_OK);
      }
    }
    return {};
  }));
  return all;
}

Result<Json> parse_arguments(const admin::Operation& operation, const std::vector<std::string>& words) {
  const Json shape = operation.argument_shape();
  Json arguments = Json::object();
  for (std::string_view word : words) {
    if (!word.contains('=')) return fail(Errc::invalid, fmt::format("{:?} is not NAME=VALUE", word));
    const std::string name(take_until(word, '='));
    TRY(admin::add_argument(shape, name, word, arguments));
  }
  TRY(admin::check_arguments(shape, arguments));
  return arguments;
}

Result<admin::Sink> begin_output(std::uint64_t) {
  return [](std::string_view bytes) -> Result<void> {
    if (std::cout << bytes) return {};
    return fail(Errc::io, "standard output cannot be written");
  };
}

}  // namespace

int call_operation(const Settings& settings, const std::string& name, const std::vector<std::string>& words) {
  using Mail = admin::Operation::Mail;
  const admin::Operation* operation = admin::find_operation(name);
  if (operation == nullptr)
    return complain({.message = fmt::format("there is no operation {:?}; `restante api` lists them", name)},
                    EX_USAGE);
  const Result<Json> arguments = parse_arguments(*operation, words);
  if (!arguments) return complain(arguments.error(), EX_USAGE);
  const Result<std::string> mail =
      operation->mail == Mail::taken ? read_mail(settings, settings.server.max_message_bytes) : "";
  if (!mail) return exit_status(std::unexpected(mail.error()));

  admin::Content content = admin::Content::from(*mail);
  content.begin = begin_output;
  Result<Json> answer;
  const Result<void> opened = with_api(settings, [&](admin::Client& client) {
    answer = client.call(name, *arguments, content);
    return Result<void>();
  });
  if (!opened) return exit_status(opened);
  if (failed_with(answer, Errc::invalid)) return complain(answer.error(), EX_DATAERR);
  // Not EX_TEMPFAIL, which asks for another try.
  if (failed_with(answer, Errc::outcome_unknown)) return complain(answer.error(), EX_SOFTWARE);
  return report(answer, operation->mail != Mail::given);
}

int list_operations() {
  for (const admin::Operation& operation : admin::all_operations()) {
    const Json shape = operation.argument_shape();
    std::string line(operation.name);
    for (const auto& [field, inner] : shape.items())
      line += field.ends_with('?') ? fmt::format(" [{}=]", field.substr(0, field.size() - 1))
                                   : fmt::format(" {}=", field);
    std::cout << fmt::format("{}\n    {}\n", line, operation.summary);
  }
  return EX_OK;
}

int run_admin_command(const Settings& settings, const AdminArguments& given) {
  const std::string& command = given.command;
  if (command == "kick") return report(call_api(settings, "kick", {{"name", given.name}}), false);
  if (command == "mark") return report(call_api(settings, "set_mark", {{"mark", given.name}}), false);
  if (command == "forget") return report(call_api(settings, "forget_server", {{"id", given.name}}), false);
  if (command == "servers")
    return report(call_api(settings, "get_cluster", Json::object()), given.as_json, print_cluster);
  if (command == "queues") {
    return report(call_api(settings, "list_queues", Json::object()), given.as_json,
                  [](const Json& all) { print_columns(all, {"name", "entries", "due", "delay_seconds"}); });
  }
  bool is_partial = false;
  const int status = report(
      list_sessions(settings, given.name.empty() ? Json::object() : Json{{"name", given.name}}, is_partial),
      given.as_json,
      [](const Json& all) { print_columns(all, {"user", "from", "since", "server", "protocol", "id"}); });
  return status == EX_OK && is_partial ? EX_UNAVAILABLE : status;
}

}  // namespace restante::program
