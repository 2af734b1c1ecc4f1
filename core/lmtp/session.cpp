#include "core/lmtp/session.h"

#include <fmt/core.h>

#include "core/sieve/strings.h"
#include "core/wire/connection.h"
#include "core/wire/smtp.h"
#include "io/text.h"

namespace restante::lmtp {
namespace {

constexpr Duration patience = 5min;  // RFC 5321, section 4.5.3.2.7.
constexpr std::size_t max_line_bytes = 4096;
constexpr std::size_t max_recipients = 1000;

// It goes into the Received field, where it must not pass for anything else.
bool is_host_name(std::string_view name) {
  return !name.empty() && name.size() <= 255 && std::ranges::none_of(name, [](char c) {
    return is_control(c) || std::string_view(" ()<>;,\"\\").contains(c);
  });
}

// A reply is ASCII, in lines of a bounded length (RFC 5429, section 2.1.1).
std::string rejection(const std::string& address, std::string_view reason) {
  constexpr std::size_t most_lines = 10;
  constexpr std::size_t most_line_bytes = 200;
  std::vector<std::string> lines{'<' + address + "> Rejected by the recipient's filter"};
  while (!reason.empty() && lines.size() <= most_lines) {
    std::string line = collapse_spaces(take_until(reason, '\n'));
    std::erase_if(line, sieve::continues_character);
    std::ranges::replace_if(line, [](char c) { return !is_ascii(c) || is_control(c); }, '?');
    for (std::size_t at = 0; at < line.size() && lines.size() <= most_lines; at += most_line_bytes)
      lines.push_back(line.substr(at, most_line_bytes));
  }
  std::string reply;
  for (const std::string& line : std::span(lines).first(lines.size() - 1))
    reply += "550-5.7.1 " + line + "\r\n";
  return reply + "550 5.7.1 " + lines.back();
}

std::string reply_for(const delivery::Delivery& done, std::size_t recipient, const Result<void>& outcome) {
  const std::string& address = done.address_of(recipient);
  if (outcome) return fmt::format("250 2.0.0 <{}> Saved as {}", address, done.id());
  if (done.is_too_large()) return fmt::format("552 5.3.4 <{}> Message is too large", address);
  if (refused_as(outcome, Refusal::rejected)) return rejection(address, outcome.error().message);
  if (failed_with(outcome, Errc::over_quota)) return fmt::format("552 5.2.2 <{}> Mailbox is full", address);
  if (failed_with(outcome, Errc::no_space))
    return fmt::format("452 4.3.1 <{}> Not enough storage, try again later", address);
  return fmt::format("451 4.3.0 <{}> Temporary storage failure, try again later", address);
}

class Session {
 public:
  Session(const delivery::Service& service, const Options& options, std::unique_ptr<Stream> stream)
      : service_(service), options_(options), connection_(std::move(stream), patience) {}

  void run() {
    const Result<void> ended = take_commands();
    if (failed_with(ended, Errc::cancelled)) (void)reply("421 4.3.2 Shutting down");
    if (failed_with(ended, Errc::timed_out)) (void)reply("421 4.4.2 Idle for too long");
    if (failed_with(ended, Errc::too_large)) (void)reply("500 5.5.2 Line is too long");
    (void)connection_.flush();
  }

 private:
  Result<void> take_commands() {
    TRY(reply(fmt::format("220 {} LMTP Restante ready", service_.hostname)));
    while (!done_) {
      if (is_cancelled()) return fail(Errc::cancelled);
      const std::string line = TRY(connection_.input().line(max_line_bytes));
      const std::string verb = to_upper(line.substr(0, line.find(' ')));
      TRY(execute(verb, trim(std::string_view(line).substr(verb.size()))));
    }
    return {};
  }

  Result<void> execute(std::string_view verb, std::string_view argument) {
    if (verb == "LHLO") return greet(argument);
    if (verb == "STARTTLS" && options_.tls != nullptr) return start_tls(argument);
    if (verb == "MAIL") return reply(begin_transaction(argument));
    if (verb == "RCPT") return reply(add_recipient(argument));
    if (verb == "DATA") return receive_data(argument);
    if (verb == "BDAT") return receive_chunk(argument);
    if (verb == "NOOP") return reply("250 2.0.0 OK");
    if (verb == "VRFY") return reply("252 2.5.0 Try RCPT");
    if (verb == "HELO" || verb == "EHLO") return reply("500 5.5.1 This is LMTP, use LHLO");
    if (verb != "RSET" && verb != "QUIT") return reply("500 5.5.1 Unknown command");
    transaction_.reset();
    done_ = verb == "QUIT";
    return reply(done_ ? "221 2.0.0 Bye" : "250 2.0.0 OK");
  }

  Result<void> greet(std::string_view name) {
    if (name.empty()) return reply("501 5.5.4 LHLO needs a host name");
    transaction_.reset();
    const Endpoint& peer = connection_.stream().peer();
    origin_ = is_host_name(name) ? name : "unknown";
    if (!peer.host.empty())
      origin_ += fmt::format(" ([{}{}])", peer.host.contains(':') ? "IPv6:" : "", peer.host);
    return reply(
        fmt::format("250-{}\r\n250-PIPELINING\r\n250-8BITMIME\r\n250-SMTPUTF8\r\n250-CHUNKING\r\n"
                    "250-ENHANCEDSTATUSCODES\r\n{}250 SIZE {}",
                    service_.hostname, options_.tls != nullptr && !has_tls_ ? "250-STARTTLS\r\n" : "",
                    service_.max_message_bytes));
  }

  // RFC 3207. All that was said before it is forgotten.
  Result<void> start_tls(std::string_view argument) {
    if (has_tls_) return reply("503 5.5.1 TLS is in use already");
    if (!argument.empty()) return reply("501 5.5.4 STARTTLS takes no argument");
    transaction_.reset();
    origin_.clear();
    TRY(reply("220 2.0.0 Begin TLS"));
    const Result<void> started = connection_.start_tls(*options_.tls);
    has_tls_ = started.has_value();
    if (has_tls_) return {};
    service_.mail.ports().log.info("handshake_failed",
                                   {{"from", connection_.peer().text()}, {"error", started.error().message}});
    return fail(Errc::closed);
  }

  std::string begin_transaction(std::string_view argument) {
    if (origin_.empty()) return "503 5.5.1 Send LHLO first";
    // Not RFC 3207's 530, with which a mistake in the MTA's settings would bounce all mail.
    if (options_.demands_tls && !has_tls_ && !connection_.peer().is_unix())
      return "451 4.7.0 Use STARTTLS, with a client certificate";
    if (transaction_) return "503 5.5.1 A transaction is open already";
    Result<wire::SmtpPath> path = wire::parse_smtp_path(argument, "FROM:");
    if (!path) return "501 5.1.7 " + path.error().message;
    for (const auto& [name, value] : path->parameters) {
      if (name == "SIZE") {
        if (value.empty() || !std::ranges::all_of(value, is_digit)) return "501 5.5.4 SIZE needs a number";
        const std::uint64_t size = parse_number<std::uint64_t>(value).value_or(UINT64_MAX);
        if (size > service_.max_message_bytes) return "552 5.3.4 Message is too large";
      } else if (name == "BODY" ? to_upper(value) != "7BIT" && to_upper(value) != "8BITMIME"
                                : name != "SMTPUTF8") {
        return "555 5.5.4 Unsupported parameter";
      }
    }
    transaction_.emplace(service_, delivery::Origin{std::move(path->address), origin_});
    return "250 2.1.0 OK";
  }

  std::string add_recipient(std::string_view argument) {
    if (!transaction_) return "503 5.5.1 Send MAIL first";
    if (transaction_->has_begun()) return "503 5.5.1 The message has begun";
    Result<wire::SmtpPath> path = wire::parse_smtp_path(argument, "TO:");
    if (!path) return "501 5.1.3 " + path.error().message;
    if (!path->parameters.empty()) return "555 5.5.4 Unsupported parameter";
    if (transaction_->recipients() == max_recipients) return "452 4.5.3 Too many recipients";

    const Result<void> added = transaction_->add_recipient(path->address, path->mailbox);
    if (failed_with(added, Errc::not_found)) return fmt::format("550 5.1.1 <{}> No such user", path->address);
    if (!added) return fmt::format("451 4.3.0 <{}> Temporary lookup failure, try again later", path->address);
    return "250 2.1.5 OK";
  }

  bool has_recipients() const { return transaction_ && transaction_->recipients() > 0; }

  Result<void> receive_data(std::string_view argument) {
    if (!argument.empty()) return reply("501 5.5.4 DATA takes no argument");
    if (!has_recipients()) return reply("503 5.5.1 No valid recipients");
    if (transaction_->has_begun()) return reply("503 5.5.1 DATA cannot follow BDAT");
    TRY(reply("354 Go ahead"));
    TRY(wire::read_smtp_data(connection_.input(),
                             [this](std::string_view bytes) { transaction_->write(bytes); }));
    return finish_transaction();
  }

  Result<void> receive_chunk(std::string_view argument) {
    const std::string_view digits = argument.substr(0, argument.find(' '));
    const std::string_view rest = trim(argument.substr(digits.size()));
    const std::optional<std::uint64_t> size = parse_number<std::uint64_t>(digits);
    const bool is_last = equals_ignoring_case(rest, "LAST");
    if (!size || (!rest.empty() && !is_last)) {
      done_ = true;  // Bytes of unknown length follow, which must not be taken for commands.
      return reply("501 5.5.4 Expected BDAT size [LAST]");
    }
    if (!has_recipients()) {
      TRY(connection_.receive(*size, [](std::string_view) {}));
      return reply("503 5.5.1 No valid recipients");
    }
    transaction_->write("");
    TRY(connection_.receive(*size, [this](std::string_view bytes) { transaction_->write(bytes); }));
    if (is_last) return finish_transaction();
    if (!transaction_->is_too_large()) return reply("250 2.0.0 OK");
    transaction_.reset();
    return reply("552 5.3.4 Message is too large");
  }

  Result<void> finish_transaction() {
    std::vector<std::string> replies;
    for (const Result<void>& outcome : transaction_->finish())
      replies.push_back(reply_for(*transaction_, replies.size(), outcome));
    transaction_.reset();
    for (const std::string& line : replies) TRY(reply(line));
    // At once: until the client has them, a crash means a second delivery.
    return connection_.flush();
  }

  Result<void> reply(std::string line) { return connection_.send(std::move(line) + "\r\n"); }

  const delivery::Service& service_;
  const Options& options_;
  wire::Connection connection_;
  bool has_tls_ = false;
  std::string origin_;
  std::optional<delivery::Delivery> transaction_;
  bool done_ = false;
};

}  // namespace

void serve(const delivery::Service& service, const Options& options, std::unique_ptr<Stream> stream) {
  Session(service, options, std::move(stream)).run();
}

}  // namespace restante::lmtp
