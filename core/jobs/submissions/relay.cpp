#include "core/jobs/submissions/relay.h"

#include <fmt/format.h>

#include "core/mime/transfer_encoding.h"
#include "core/wire/client_side.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::jobs::submissions {
namespace {

constexpr std::size_t max_reply_lines = 128;
constexpr std::size_t max_line_bytes = 4096;
constexpr std::size_t max_text_bytes = 300;
constexpr std::size_t max_password_bytes = 4096;
constexpr Duration farewell_patience = 2s;

// Empty if there is no login. It is read for each conversation, so a new one needs no restart.
Result<std::string> read_password(const Ports& ports, const RelayOptions& options) {
  if (options.user.empty()) return "";
  const Result<std::string> file = ports.disk.read_one({options.password_file, 0, max_password_bytes + 1});
  if (!file) return fail(Errc::invalid, "the relay's password cannot be read: " + file.error().message);
  std::string_view password = *file;
  take_prefix(password, "\xef\xbb\xbf");
  while (password.ends_with('\n') || password.ends_with('\r')) password.remove_suffix(1);
  if (password.empty() || file->size() > max_password_bytes || std::ranges::any_of(password, is_control))
    return fail(Errc::invalid, options.password_file + " must hold the relay's password, as one line");
  return std::string(password);
}

Result<void> check_settings(const RelayOptions& options, const Endpoint& address) {
  if (options.user.empty() != options.password_file.empty())
    return fail(Errc::invalid, "a login at the relay needs both a user and a password file");
  if (options.security == Security::none) {
    if (options.user.empty() || address.is_local()) return {};
    return fail(Errc::invalid, "a password goes without TLS only to a loopback address or a Unix socket");
  }
  if (options.tls == nullptr) return fail(Errc::invalid, "there is no TLS for the relay");
  if (address.is_unix() && options.tls_name.empty())
    return fail(Errc::invalid, "TLS over a Unix socket needs the name on the relay's certificate");
  return {};
}

Result<void> expect(unsigned code, std::string_view step, const Relay::Reply& reply) {
  if (reply.code == code) return {};
  return fail(Errc::denied, fmt::format("{}: {}", step, reply.text()));
}

}  // namespace

Result<void> check_relay(const Ports& ports, const RelayOptions& options) {
  if (!options.address) return {};
  TRY(check_settings(options, *options.address));
  TRY(read_password(ports, options));
  return {};
}

std::string Relay::Reply::text() const {
  return fmt::format("{} {}", code, fmt::join(lines, " ")).substr(0, max_text_bytes);
}

Result<std::unique_ptr<Relay>> Relay::open(const Ports& ports, const RelayOptions& options,
                                           Instant deadline) {
  if (!options.address) return fail(Errc::invalid, "there is no relay");
  TRY(check_settings(options, *options.address));
  std::unique_ptr<Stream> stream =
      TRY(ports.network.connect(*options.address, std::min(deadline, deadline_in(options.patience))));
  auto relay = std::make_unique<Relay>(std::move(stream), options, deadline);
  TRY(relay->introduce(ports));
  return relay;
}

Relay::Relay(std::unique_ptr<Stream> stream, const RelayOptions& options, Instant deadline)
    : options_(options), connection_(std::move(stream), options.patience) {
  connection_.set_deadline(deadline);
}

Result<void> Relay::introduce(const Ports& ports) {
  const std::string password = TRY(read_password(ports, options_));
  if (options_.security == Security::implicit) TRY(start_tls());
  TRY(expect(220, "greeting", TRY(read_reply())));
  TRY(say_hello());
  if (options_.security == Security::starttls) {
    if (!extensions_.contains("STARTTLS")) return fail(Errc::denied, "the relay does not offer STARTTLS");
    TRY(expect(220, "STARTTLS", TRY(ask("STARTTLS"))));
    TRY(start_tls());
    TRY(say_hello());
  }
  return options_.user.empty() ? Result<void>() : log_in(password);
}

Result<void> Relay::say_hello() {
  const Reply reply = TRY(ask("EHLO " + options_.hostname));
  TRY(expect(250, "EHLO", reply));
  extensions_.clear();
  for (std::size_t i = 1; i < reply.lines.size(); ++i) {
    std::string_view line = reply.lines[i];
    const std::string keyword = to_upper(take_until(line, ' '));
    extensions_[keyword] = to_upper(line);
  }
  return {};
}

Result<void> Relay::start_tls() {
  wire::ClientSide tls(*options_.tls,
                       options_.tls_name.empty() ? connection_.peer().host : options_.tls_name);
  const Result<void> started = connection_.start_tls(tls);
  return started ? started : fail("TLS", started.error());
}

Result<void> Relay::log_in(const std::string& password) {
  const std::string mechanisms = " " + extensions_["AUTH"] + " ";
  if (mechanisms.contains(" PLAIN ")) {
    const std::string credentials = '\0' + options_.user + '\0' + password;
    return expect(235, "AUTH", TRY(ask("AUTH PLAIN " + mime::to_base64(credentials))));
  }
  if (!mechanisms.contains(" LOGIN "))
    return fail(Errc::denied, "the relay offers neither AUTH PLAIN nor AUTH LOGIN");
  TRY(expect(334, "AUTH", TRY(ask("AUTH LOGIN"))));
  TRY(expect(334, "AUTH", TRY(ask(mime::to_base64(options_.user)))));
  return expect(235, "AUTH", TRY(ask(mime::to_base64(password))));
}

std::optional<std::string> Relay::objection_to(const Needs& needs, std::uint64_t bytes) const {
  if (needs.smtp_utf8 && !extensions_.contains("SMTPUTF8"))
    return "the relay lacks SMTPUTF8, and an address or the header is not ASCII";
  if (needs.eight_bit_mime && !extensions_.contains("8BITMIME"))
    return "the relay lacks 8BITMIME, and the message is not ASCII";
  const auto size = extensions_.find("SIZE");
  const auto limit = size == extensions_.end() ? 0 : parse_number<std::uint64_t>(size->second).value_or(0);
  if (limit > 0 && bytes > limit) return fmt::format("the relay takes at most {} bytes", limit);
  return std::nullopt;
}

Result<Relay::Reply> Relay::mail_from(std::string_view sender, const Needs& needs, std::uint64_t bytes) {
  std::string command = fmt::format("MAIL FROM:<{}>", sender);
  if (extensions_.contains("SIZE")) command += fmt::format(" SIZE={}", bytes);
  if (needs.eight_bit_mime) command += " BODY=8BITMIME";
  if (needs.smtp_utf8) command += " SMTPUTF8";
  return ask(command);
}

Result<Relay::Reply> Relay::rcpt_to(std::string_view recipient) {
  return ask(fmt::format("RCPT TO:<{}>", recipient));
}

Result<std::optional<Relay::Reply>> Relay::begin_data() {
  Reply reply = TRY(ask("DATA"));
  is_in_data_ = reply.code == 354;
  return is_in_data_ ? std::nullopt : std::optional(std::move(reply));
}

Result<void> Relay::write_data(std::string_view piece) {
  while (!piece.empty()) {
    if (is_at_line_start_ && piece.starts_with('.')) TRY(connection_.send("."));
    const std::size_t length = std::min(piece.find("\n."), piece.size() - 1) + 1;
    TRY(connection_.send(piece.substr(0, length)));
    is_at_line_start_ = piece[length - 1] == '\n';
    piece.remove_prefix(length);
  }
  return connection_.flush();
}

Result<Relay::Reply> Relay::end_data() {
  Reply reply = TRY(ask("."));
  is_in_data_ = false;
  return reply;
}

void Relay::quit() {
  if (is_in_data_) return;
  connection_.set_patience(farewell_patience);
  if (ask("QUIT")) connection_.finish();
}

Result<Relay::Reply> Relay::ask(std::string_view command) {
  TRY(connection_.send(fmt::format("{}\r\n", command)));
  return read_reply();
}

Result<Relay::Reply> Relay::read_reply() {
  Reply reply;
  while (reply.lines.size() < max_reply_lines) {
    std::string line = TRY(connection_.input().line(max_line_bytes));
    std::ranges::replace_if(line, [](char c) { return is_control(c) || !is_ascii(c); }, '?');
    if (line.size() == 3) line += ' ';
    const unsigned code = parse_number<unsigned>(std::string_view(line).substr(0, 3)).value_or(0);
    if (code < 200 || code > 599 || (line[3] != ' ' && line[3] != '-') ||
        (reply.code != 0 && reply.code != code))
      return fail(Errc::closed, "the relay does not speak SMTP: " + line.substr(0, max_text_bytes));
    reply.code = code;
    reply.lines.push_back(line.substr(4));
    if (line[3] == ' ') return reply;
  }
  return fail(Errc::closed, "the relay's reply does not end");
}

}  // namespace restante::jobs::submissions
