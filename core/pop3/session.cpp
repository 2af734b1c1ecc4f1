#include "core/pop3/session.h"

#include <fmt/core.h>

#include "core/access/login/sasl.h"
#include "core/pop3/maildrop.h"
#include "core/pop3/message_lines.h"

namespace restante::pop3 {
namespace {

constexpr std::size_t max_line_bytes = 32UZ << 10;  // A token can be long.
constexpr std::size_t lines_at_once = 4096;
constexpr std::size_t bytes_at_once = 256UZ << 10;

std::string_view code_of(Refusal refusal) {
  switch (refusal) {
    case Refusal::needs_privacy:
    case Refusal::wrong_password:
      return "[AUTH] ";
    case Refusal::too_many_connections:
    case Refusal::account_locked:
      return "[IN-USE] ";
    case Refusal::too_many_failures:
      return "[SYS/TEMP] ";
    default:
      return "";
  }
}

bool is_for_client(const Error& error) {
  return error.code == Errc::refused || error.code == Errc::invalid || error.code == Errc::not_found;
}

std::string reply_for(const Error& error) {
  if (is_for_client(error))
    return fmt::format("-ERR {}{}", error.code == Errc::refused ? code_of(error.refusal) : "", error.message);
  return error.code == Errc::corrupt ? "-ERR [SYS/TEMP] Stored data is damaged"
                                     : "-ERR [SYS/TEMP] Temporary failure, try again later";
}

// A command sends its own "+OK". If it fails before that, the client gets "-ERR".
class Session : Pinned {
 public:
  explicit Session(access::Conversation& conversation)
      : conversation_(conversation),
        connection_(conversation.connection),
        service_(conversation.entrance.service) {}

  void run() {
    if (conversation_.is_crowded) farewell_ = "-ERR [SYS/TEMP] Too many connections";
    const Result<void> ended = farewell_.empty() ? take_commands() : Result<void>();
    if (failed_with(ended, Errc::cancelled) && farewell_.empty()) farewell_ = "-ERR [SYS/TEMP] Shutting down";
    if (failed_with(ended, Errc::too_large)) farewell_ = "-ERR The line is too long";
    if (!farewell_.empty()) (void)say(farewell_);
    connection_.finish();
  }

 private:
  Result<void> take_commands() {
    TRY(say("+OK Restante ready"));
    while (!is_over_ && farewell_.empty()) {
      if (is_cancelled()) return fail(Errc::cancelled);
      const std::string line = TRY(read_line());
      std::string_view argument = line;
      const std::string verb = to_upper(take_until(argument, ' '));
      const Result<void> done = maildrop_ ? transact(verb, trim(argument)) : authorize(verb, argument);
      TRY(heard_);
      if (done || !farewell_.empty()) continue;
      if (!is_for_client(done.error())) note_failure(done.error());
      TRY(say(reply_for(done.error())));
    }
    return {};
  }

  void note_failure(const Error& error) {
    if (error.code == Errc::closed) return;
    const access::Login* login = conversation_.login.get();
    service_.mail.ports().log.warn(
        "pop3_command_failed",
        {{"user", login != nullptr ? login->user_name() : ""}, {"error", error.message}});
  }

  Result<std::string> read_line() {
    Result<std::string> line = connection_.input().line(max_line_bytes);
    heard_ = without_value(line);
    return line;
  }

  Result<void> say(std::string_view line) { return connection_.send(fmt::format("{}\r\n", line)); }

  Result<void> authorize(std::string_view verb, std::string_view argument) {
    const std::optional<std::string> user = std::exchange(user_, std::nullopt);
    if (verb == "CAPA") return list_capabilities();
    if (verb == "UTF8") return say("+OK");  // Messages are sent as they are stored, either way.
    if (verb == "STLS") return start_tls();
    if (verb == "AUTH") return authenticate(trim(argument));
    if (verb == "QUIT") return quit();
    if (verb != "USER" && verb != "PASS") return fail(Errc::invalid, "Unknown command, or log in first");
    TRY(check_privacy(service_, conversation_.client));
    if (verb == "USER") {
      user_ = trim(argument);
      return say("+OK");
    }
    if (!user) return fail(Errc::invalid, "Send USER first");
    return sign_in(
        TRY(prove(service_, conversation_.client, {.name = *user, .secret = std::string(argument)})));
  }

  Result<void> transact(std::string_view verb, std::string_view argument) {
    const Result<void> allowed =
        verb == "QUIT" ? conversation_.login->check() : conversation_.login->check_if_due();
    if (!allowed) farewell_ = reply_for(allowed.error());
    TRY(allowed);
    if (verb == "RETR") return send_message(TRY(index_of(argument)), std::nullopt);
    if (verb == "DELE") {
      maildrop_->entries()[TRY(index_of(argument))].is_deleted = true;
      return say("+OK");
    }
    if (verb == "TOP") return send_top(argument);
    if (verb == "LIST" || verb == "UIDL") return list(argument, verb == "UIDL");
    if (verb == "STAT") return send_totals();
    if (verb == "CAPA") return list_capabilities();
    if (verb == "QUIT") return quit();
    if (verb != "RSET" && verb != "NOOP") return fail(Errc::invalid, "Unknown command");
    if (verb == "RSET") {
      for (Maildrop::Entry& entry : maildrop_->entries()) entry = {entry.uid, entry.size};
    }
    return say("+OK");
  }

  Result<void> list_capabilities() {
    std::string text =
        "+OK\r\nTOP\r\nUIDL\r\nPIPELINING\r\nRESP-CODES\r\nAUTH-RESP-CODE\r\nUTF8 USER\r\nEXPIRE NEVER\r\n";
    if (conversation_.offers_tls() && !maildrop_) text += "STLS\r\n";
    if (check_privacy(service_, conversation_.client)) {
      text += "USER\r\nSASL";
      for (const access::SaslMechanism& it : sasl_mechanisms(service_)) text.append(" ").append(it.name);
      text += "\r\n";
    }
    return say(text + "IMPLEMENTATION Restante\r\n.");
  }

  Result<void> start_tls() {
    if (!conversation_.offers_tls()) return fail(Errc::invalid, "TLS is not available");
    TRY(say("+OK Begin TLS"));
    is_over_ = !conversation_.start_tls();
    return {};
  }

  Result<void> authenticate(std::string_view argument) {
    const std::string mechanism = to_upper(take_until(argument, ' '));
    const auto exchange =
        access::in_base64(argument.empty() ? std::nullopt : std::optional<std::string>(argument),
                          [this](std::string_view challenge) -> Result<std::string> {
                            TRY(say(fmt::format("+ {}", challenge)));
                            return read_line();
                          });
    return sign_in(TRY(prove_by_sasl(service_, conversation_.client, mechanism, exchange)));
  }

  Result<void> sign_in(const auth::Login& proven) {
    TRY(conversation_.sign_in(proven, [this](const Error& refusal) { farewell_ = reply_for(refusal); }));
    Result<std::unique_ptr<Maildrop>> opened = Maildrop::open(conversation_.login->principal());
    service_.mail.note_if_damaged(proven.user.account, opened);
    if (!opened) conversation_.sign_out();
    maildrop_ = TRY(std::move(opened));
    return say("+OK Logged in");
  }

  Result<std::size_t> index_of(std::string_view number) {
    const std::size_t index = parse_number<std::size_t>(number).value_or(0) - 1;
    if (index >= maildrop_->entries().size()) return fail(Errc::invalid, "There is no such message");
    if (maildrop_->entries()[index].is_deleted) return fail(Errc::invalid, "That message is deleted");
    return index;
  }

  Result<void> send_totals() {
    mail::Usage all;
    for (const Maildrop::Entry& entry : maildrop_->entries()) {
      if (!entry.is_deleted) all = all + mail::Usage{entry.size, 1};
    }
    TRY(say(fmt::format("+OK {} {}", all.messages, all.bytes)));
    return all.messages < lines_at_once ? Result<void>() : sleep_for(0s);
  }

  Result<void> list(std::string_view number, bool with_uidls) {
    const std::vector<Maildrop::Entry>& entries = maildrop_->entries();
    const auto line_of = [&](std::size_t i) {
      return fmt::format("{} {}", i + 1,
                         with_uidls ? maildrop_->uidl_of(entries[i]) : std::to_string(entries[i].size));
    };
    if (!number.empty()) return say("+OK " + line_of(TRY(index_of(number))));
    TRY(say("+OK"));
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (!entries[i].is_deleted) TRY(say(line_of(i)));
      if ((i + 1) % lines_at_once == 0) TRY(within_response(sleep_for(0s)));
    }
    return say(".");
  }

  Result<void> send_top(std::string_view arguments) {
    const std::size_t index = TRY(index_of(take_until(arguments, ' ')));
    const std::optional<std::uint64_t> lines = parse_number<std::uint64_t>(trim(arguments));
    if (!lines) return fail(Errc::invalid, "TOP needs a message and a number of lines");
    return send_message(index, lines);
  }

  Result<void> send_message(std::size_t index, std::optional<std::uint64_t> body_lines) {
    const Result<mail::BlobReader*> opened = maildrop_->open_message(index);
    service_.mail.note_if_damaged(conversation_.login->principal().id(), opened);
    mail::BlobReader& reader = *TRY(opened);
    TRY(say(fmt::format("+OK {} octets", reader.size())));
    MessageLines lines(body_lines.value_or(UINT64_MAX));
    TRY(within_response(reader.read({0, reader.size()}, [&](std::string_view chunk) -> Result<bool> {
      for (std::size_t at = 0; at < chunk.size() && lines.wants_more(); at += bytes_at_once)
        TRY(connection_.send(lines.convert(chunk.substr(at, bytes_at_once))));
      return lines.wants_more();
    })));
    if (!body_lines) maildrop_->entries()[index].is_retrieved = true;
    return connection_.send(lines.ending());
  }

  // A client must not take half a response for the whole, and then delete the message.
  Result<void> within_response(Result<void> step) {
    if (!step) connection_.break_off(step.error());
    return step;
  }

  Result<void> quit() {
    is_over_ = true;
    // Nothing is deleted unless all that came before has left.
    TRY(connection_.flush());
    if (maildrop_) TRY(maildrop_->commit());
    return say("+OK Bye");
  }

  access::Conversation& conversation_;
  wire::Connection& connection_;
  const access::Service& service_;
  Result<void> heard_;  // Whether the last line could be read.
  std::optional<std::string> user_;
  std::unique_ptr<Maildrop> maildrop_;
  std::string farewell_;
  bool is_over_ = false;
};

}  // namespace

void speak(access::Conversation& conversation) { Session(conversation).run(); }

}  // namespace restante::pop3
