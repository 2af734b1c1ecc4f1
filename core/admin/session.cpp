#include "core/admin/session.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/admin/console/console.h"
#include "core/admin/monitor.h"
#include "core/admin/request_log.h"
#include "core/admin/routing.h"
#include "core/admin/status_page.h"
#include "core/admin/tokens.h"
#include "core/wire/connection.h"

namespace restante::admin {
namespace {

constexpr Duration head_patience = 10s;
constexpr Duration body_patience = 1min;
constexpr Duration linger = 2s;
constexpr std::size_t max_json_bytes = 64UZ << 10;
constexpr std::size_t max_form_bytes = 16UZ << 10;

constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view html_text = "text/html; charset=utf-8";
// No answer may run or load anything in a browser, whatever users have put into it.
constexpr std::string_view safety_fields =
    "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; "
    "form-action 'self'; base-uri 'none'\r\nReferrer-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n";

Result<std::string> unless_cut_short(Result<std::string> bytes) {
  if (failed_with(bytes, Errc::closed)) return fail(Errc::invalid, "the body ends early");
  return bytes;
}

class Exchange : Pinned {
 public:
  Exchange(Service& service, std::unique_ptr<Stream> stream)
      : service_(service),
        connection_(std::move(stream), body_patience),
        reader_(connection_.input(), wire::HttpReader::Of::request) {}

  void run(bool needs_token) {
    connection_.set_deadline(deadline_in(head_patience));
    Result<wire::HttpHead> head = reader_.head();
    connection_.set_deadline(never);
    if (head) {
      head_ = *std::move(head);
      answer(needs_token);
    } else if (failed_with(head, Errc::invalid) || failed_with(head, Errc::too_large)) {
      send(400, plain_text, "bad request\n");
    } else {
      return;
    }
    if (connection_.flush() && !reader_.is_done()) hear_out();
  }

 private:
  bool only_reads() const { return head_.method == "GET" || head_.method == "HEAD"; }
  bool is_from_browser() const {
    return head_.fields.contains("origin") || head_.fields.contains("sec-fetch-site");
  }

  void answer(bool needs_token) {
    // It does not ask the store, since restarting a server cures no outage of that.
    if (head_.path == "/healthz" && only_reads()) return send(200, plain_text, "ok\n");
    if (head_.path == "/readyz" && only_reads()) {
      const Result<void> ready = service_.monitor->readiness();
      return send(ready ? 200 : 503, plain_text, (ready ? "ready" : ready.error().message) + "\n");
    }
    if (!needs_token) return answer_on_socket();
    if (!has_tokens(service_.options)) return send(404, plain_text, "not found\n");
    if (console::has_path(head_.path)) return answer_in_console();
    const Result<Role> role =
        role_of(service_.mail.ports().disk, service_.options, head_.field("authorization"));
    if (!role) return send_error(log_unfit_tokens(service_, role.error()));
    if (*role != Role::none) return answer_as(*role, true);
    if (!head_.field("authorization").empty()) log_wrong_token(service_, connection_.peer());
    send_json(401, error_as_json({Errc::denied, "a valid token is needed"}),
              "WWW-Authenticate: Bearer\r\nWWW-Authenticate: Basic realm=\"Restante\"\r\n");
  }

  // A browser gets here only if someone forwards a port to the socket. Every page that it shows could then
  // use the full role.
  void answer_on_socket() {
    if (console::has_path(head_.path))
      return send(404, plain_text, "the console is on admin.listen, and not on the admin socket\n");
    if (head_.path.starts_with("/v1") && is_from_browser())
      return send_error({Errc::denied, "the admin socket does not serve the API to browsers"});
    answer_as(Role::full, false);
  }

  void answer_in_console() {
    connection_.set_deadline(deadline_in(head_patience));  // Anyone may send this body.
    const Result<std::string> body = unless_cut_short(reader_.body(max_form_bytes));
    if (!body) return send(http_status_of(body.error().code), plain_text, body.error().message + "\n");
    const console::Response response = console::answer(service_, connection_.peer(), head_, *body);
    send(response.status, html_text, response.body, response.fields);
  }

  void answer_as(Role role, bool has_console) {
    if (head_.path == "/metrics" && only_reads())
      return send(200, "text/plain; version=0.0.4; charset=utf-8", service_.monitor->prometheus_text());
    if (head_.path == "/" && only_reads()) return send(200, html_text, status_page(service_, has_console));

    std::string allowed;
    const Operation* operation = route(only_reads() ? "GET" : head_.method, head_.path, allowed);
    if (allowed.empty()) return send_error({Errc::not_found, "there is no such path"});
    if (operation == nullptr) {
      return send_json(405, error_as_json({Errc::invalid, "this path takes " + allowed}),
                       "Allow: " + allowed + "\r\n");
    }
    const Caller caller = caller_from(service_, connection_.peer(), role, "admin");
    const Result<Json> result = call(*operation, caller);
    log_request(service_, connection_.peer(), caller, *operation, head_.path, result);
    // Mail that has begun to go out ends short of its length, which tells the client.
    if (!has_begun_) result ? send_json(200, *result) : send_error(result.error());
  }

  Result<Json> call(const Operation& operation, const Caller& caller) {
    TRY(check_role(caller, operation.role()));  // Before any body is read.
    const bool takes_mail = operation.mail == Operation::Mail::taken;
    if (operation.has_json_body()) TRY(invite_body());
    const std::string json_body =
        takes_mail ? "" : TRY(unless_cut_short(reader_.body(operation.has_json_body() ? max_json_bytes : 0)));
    const auto next = [this]() -> Result<std::string> {
      TRY(invite_body());
      return unless_cut_short(reader_.piece());
    };
    const auto begin = [&](std::uint64_t size) -> Result<Sink> {
      send_head(200, operation.media_type, size, "");
      return [this](std::string_view bytes) { return send_body(bytes); };
    };
    return Call::run(service_, caller, operation, TRY(read_arguments(operation, head_, json_body)),
                     {head_.body_bytes, next, begin});
  }

  Result<void> invite_body() {
    if (std::exchange(has_invited_, true) || !equals_ignoring_case(head_.field("expect"), "100-continue"))
      return {};
    return connection_.send("HTTP/1.1 100 Continue\r\n\r\n");
  }

  // Closing on unread input resets the connection, and the client might never see why it was refused.
  void hear_out() {
    const Instant deadline = deadline_in(linger);
    connection_.set_deadline(deadline);
    while (deadline_in(0s) < deadline && reader_.piece() && !reader_.is_done()) {
    }
  }

  // A failure to send is kept by the connection.
  void send_head(unsigned status, std::string_view type, std::uint64_t size, std::string_view fields) {
    has_begun_ = true;
    (void)connection_.send(wire::http_response_head(wire::http_status(status), size, type,
                                                    fmt::format("{}{}", fields, safety_fields)));
  }
  Result<void> send_body(std::string_view bytes) {
    return head_.method == "HEAD" ? Result<void>() : connection_.send(bytes);
  }
  void send(unsigned status, std::string_view type, std::string_view body, std::string_view fields = "") {
    send_head(status, type, body.size(), fields);
    (void)send_body(body);
  }
  void send_json(unsigned status, const Json& value, std::string_view fields = "") {
    send(status, "application/json", value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n",
         fields);
  }
  void send_error(const Error& error) { send_json(http_status_of(error.code), error_as_json(error)); }

  Service& service_;
  wire::Connection connection_;
  wire::HttpReader reader_;
  wire::HttpHead head_;
  bool has_invited_ = false;
  bool has_begun_ = false;
};

}  // namespace

void serve(Service& service, bool needs_token, std::unique_ptr<Stream> stream) {
  Exchange(service, std::move(stream)).run(needs_token);
}

}  // namespace restante::admin
