#include "core/transfer/remote/client.h"

#include <fmt/core.h>

#include "core/wire/client_side.h"
#include "core/wire/imap_text.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

// Dovecot says "* OK Hang in there" while it builds the index of a large folder.
constexpr Duration max_idle_time = 15min;
constexpr std::uint64_t max_idle_responses = 1'000'000;

}  // namespace

Command& Command::add(std::string_view text) {
  lines.back() += text;
  return *this;
}

Command& Command::add_string(std::string_view text) {
  const std::string spelled = wire::imap_string(text);
  const std::size_t line_end = spelled.find("\r\n");
  add(" " + spelled.substr(0, line_end));
  if (line_end != std::string::npos) lines.push_back(spelled.substr(line_end + 2));
  return *this;
}

Client::Client(std::unique_ptr<Stream> stream)
    : connection_(std::move(stream), patience), response_(connection_) {
  note_progress();
}

void Client::note_progress() {
  connection_.set_deadline(deadline_in(max_idle_time));
  idle_responses_ = 0;
}

Result<void> Client::start_tls(TlsClient& tls, const std::string& name) {
  wire::ClientSide side(tls, name);
  const Result<void> started = connection_.start_tls(side);
  return started ? started : fail("TLS", started.error());
}

Result<void> Client::read_greeting(std::string_view expected) {
  if (const Result<void> begun = response_.begin(); !begun) return fail("no greeting", begun.error());
  if (response_.take_text("* " + std::string(expected))) return {};
  // It would rule out STARTTLS, and the mail could be anyone's.
  if (response_.take_text("* PREAUTH"))
    return fail(Errc::denied, "the server greets with PREAUTH, which leaves no way to choose the user");
  const char* what = response_.take_text("* BYE") ? "turns us away" : "does not speak IMAP";
  return fail(Errc::closed, fmt::format("the server {}: {}", what, printable(response_.until(""))));
}

Result<void> Client::learn_capabilities() {
  capabilities_.clear();
  const Handler collect = [&](const Untagged& it) -> Result<void> {
    if (it.name != "CAPABILITY") return {};
    capabilities_.clear();
    const std::string line = to_upper(it.rest.until(""));
    for (std::string_view rest = line; !rest.empty();) capabilities_.emplace(take_until(rest, ' '));
    return {};
  };
  const Reply reply = TRY(ask({{"CAPABILITY"}}, collect));
  if (!reply.is_ok()) return fail(Errc::closed, "CAPABILITY: " + reply.text);
  return {};
}

Result<Reply> Client::ask(const Command& command, const Handler& handler) {
  note_progress();
  const Result<Reply> reply = converse(command, handler);
  if (reply || failed_with(reply, Errc::cancelled)) return reply;
  if (failed_with(reply, Errc::timed_out)) return fail(Errc::timed_out, "the server does not answer");
  if (!failed_with(reply, Errc::closed))
    return Reply{.text = "the server's answer cannot be understood: " + reply.error().message};
  if (farewell_.empty() && reply.error().message != name_of(Errc::closed)) farewell_ = reply.error().message;
  return Reply{.text = "the server closed the connection" + (farewell_.empty() ? "" : ": " + farewell_)};
}

Result<Reply> Client::converse(const Command& command, const Handler& handler) {
  const std::string tag = fmt::format("r{} ", ++commands_);
  auto line = command.lines.begin();
  TRY(connection_.send(tag + *line++ + "\r\n"));
  while (++idle_responses_ <= max_idle_responses) {
    TRY(response_.begin());
    if (response_.take_text("* ")) {
      TRY(read_untagged(handler));
    } else if (line != command.lines.end() && response_.take('+')) {
      TRY(connection_.send(*line++ + "\r\n"));
    } else if (response_.peek() != '\0') {
      return read_tagged(tag);
    }
  }
  return fail(Errc::too_large, "it does not end");
}

Result<void> Client::read_untagged(const Handler& handler) {
  std::uint64_t number = 0;
  if (is_digit(response_.peek())) {
    number = TRY(response_.number());
    TRY(response_.expect(' '));
  }
  const Untagged untagged{to_upper(response_.word()), number, response_};
  response_.take(' ');
  if (untagged.name == "BYE") {
    farewell_ = printable(response_.until(""));
    return fail(Errc::closed);
  }
  if (handler) TRY(handler(untagged));
  if (untagged.name == "OK" || untagged.name == "NO" || untagged.name == "BAD") return {};
  return response_.skip_rest();
}

Result<Reply> Client::read_tagged(const std::string& tag) {
  if (response_.take_text(tag)) {
    using enum Reply::Status;
    for (const auto& [name, status] : {std::pair("OK", ok), {"NO", no}, {"BAD", bad}}) {
      if (response_.take_word(name)) return Reply{status, printable(response_.until(""))};
    }
  }
  return fail(Errc::invalid, printable(response_.until("")));
}

}  // namespace restante::transfer::remote
