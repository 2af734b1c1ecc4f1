#include "core/admin/client.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/admin/routing.h"
#include "core/wire/connection.h"

namespace restante::admin {
namespace {

constexpr Duration connect_patience = 10s;
constexpr Duration patience = 1h;  // A purge answers when it is done.
constexpr std::size_t max_answer_bytes = 1UZ << 30;

// The outer error says that no answer came.
Result<Result<Json>> read_answer(wire::Connection& connection, const Operation& operation,
                                 const Content& content) {
  wire::HttpReader reader(connection.input(), wire::HttpReader::Of::response);
  const wire::HttpHead head = TRY(reader.head());
  if (head.status == 200 && operation.mail == Operation::Mail::given) {
    const Sink sink = TRY(content.begin(head.body_bytes.value_or(0)));
    while (!reader.is_done()) TRY(sink(TRY(reader.piece())));
    return Json::object();
  }
  Json answer = Json::parse(TRY(reader.body(max_answer_bytes)), nullptr, false);
  if (head.status == 200 && !answer.is_discarded()) return answer;
  if (const std::optional<Error> error = error_from_json(answer))
    return Result<Json>(std::unexpected(*error));
  if (head.status == 404)
    return Result<Json>(
        fail(Errc::denied, "that server has no tokens, so it serves only health at this address"));
  return fail(Errc::invalid,
              "the answer is " + wire::http_status(head.status) + ", and not of the admin API");
}

}  // namespace

Result<Json> Client::call(std::string_view name, const Json& arguments, const Content& content) {
  const Operation* operation = find_operation(name);
  if (operation == nullptr) return fail(Errc::invalid, fmt::format("there is no operation {:?}", name));
  if (service_ != nullptr)
    return Call::run(*service_, {Role::full, service_->mail.actor()}, *operation, arguments, content);
  return call_over_http(*operation, arguments, content);
}

Result<Json> Client::call_over_http(const Operation& operation, const Json& arguments,
                                    const Content& content) {
  const Spelling spelling = TRY(spell_arguments(operation, arguments));
  const Content body = operation.mail == Operation::Mail::taken ? content : Content::from(spelling.json_body);
  Result<std::unique_ptr<Stream>> stream = network_->connect(server_, deadline_in(connect_patience));
  if (stream && tls_ != nullptr)
    stream = tls_->connect(*std::move(stream), server_.host, deadline_in(connect_patience));
  if (!stream) return fail(Errc::unavailable, stream.error().message);
  wire::Connection connection(*std::move(stream), patience);
  const std::string authorization = token_.empty() ? "" : "Authorization: Bearer " + token_ + "\r\n";
  (void)connection.send(
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n",
                  operation.method, spelling.target, server_.is_unix() ? "localhost" : server_.text(),
                  authorization, body.size.value_or(0)));
  (void)feed_of(body)([&](std::string_view bytes) { return connection.send(bytes); });
  Result<Result<Json>> answer = read_answer(connection, operation, content);
  if (answer) return *std::move(answer);
  return fail(operation.changes() ? Errc::outcome_unknown : Errc::unavailable,
              fmt::format("no answer from {}: {}", server_.text(), answer.error().message));
}

}  // namespace restante::admin
