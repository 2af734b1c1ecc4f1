#include "core/managesieve/session.h"

#include <fmt/format.h>

#include "core/access/login/sasl.h"
#include "core/access/scripts.h"
#include "core/managesieve/syntax.h"
#include "core/sieve/options.h"
#include "core/sieve/script.h"
#include "core/sieve/strings.h"

namespace restante::managesieve {
namespace {

constexpr std::size_t strangers_bytes = 32UZ << 10;
constexpr std::size_t users_bytes = sieve::max_script_bytes + 4096;

// None if it is the store's failure, of which the client learns no more than that.
std::optional<std::string_view> code_of(const Error& error) {
  if (error.code == Errc::not_found) return "(NONEXISTENT) ";
  if (error.code == Errc::exists) return "(ALREADYEXISTS) ";
  if (error.code == Errc::conflict) return "(ACTIVE) ";
  if (error.code == Errc::too_large) return "(QUOTA) ";
  if (error.code == Errc::invalid) return "";
  if (error.code != Errc::refused) return std::nullopt;
  if (error.refusal == Refusal::needs_privacy) return "(ENCRYPT-NEEDED) ";
  const bool passes = error.refusal == Refusal::too_many_failures ||
                      error.refusal == Refusal::too_many_connections ||
                      error.refusal == Refusal::account_locked;
  return passes ? "(TRYLATER) " : "";
}

std::string reason_for(const Error& error) {
  const std::optional<std::string_view> code = code_of(error);
  return code ? std::string(*code) + as_string(sieve::with_crlf(error.message))
              : R"((TRYLATER) "Temporary storage failure")";
}

class Session : Pinned {
 public:
  Session(std::uint32_t max_redirects, access::Conversation& conversation)
      : max_redirects_(max_redirects), conversation_(conversation), service_(conversation.entrance.service) {}

  void run() {
    if (conversation_.is_crowded) farewell_ = R"((TRYLATER) "Too many connections")";
    const Result<void> ended = farewell_.empty() ? take_commands() : Result<void>();
    if (failed_with(ended, Errc::cancelled) && farewell_.empty()) farewell_ = R"((TRYLATER) "Shutting down")";
    if (failed_with(ended, Errc::timed_out)) farewell_ = R"("Idle for too long")";
    if (failed_with(ended, Errc::too_large)) farewell_ = R"((QUOTA/MAXSIZE) "The command is too long")";
    if (!farewell_.empty()) (void)say("BYE " + farewell_);
    conversation_.connection.finish();
  }

 private:
  using Arguments = std::span<const Word>;
  using Reply = Result<std::string>;  // What follows "OK ".

  enum class When : std::uint8_t { always, before_login, after_login };
  struct Command {
    std::string_view name;
    When when;
    std::size_t least;  // Arguments.
    std::size_t most;
    Reply (Session::*run)(Arguments);
  };

  static constexpr const char* done = R"("Done")";

  Result<void> take_commands() {
    TRY(say("OK " + TRY(capability({}))));
    while (!is_over_ && farewell_.empty()) {
      if (is_cancelled()) return fail(Errc::cancelled);
      const Reply reply = execute(TRY(read()));
      TRY(heard_);
      if (!farewell_.empty()) break;
      if (!reply && !code_of(reply.error())) note_failure(reply);
      TRY(say(reply ? "OK " + *reply : "NO " + reason_for(reply.error())));
    }
    return {};
  }

  void note_failure(const Reply& reply) {
    const std::unique_ptr<access::Login>& login = conversation_.login;
    if (login) service_.mail.note_if_damaged(principal().id(), reply);
    service_.mail.ports().log.warn("sieve_command_failed", {{"user", login ? login->user_name() : ""},
                                                            {"error", reply.error().message}});
  }

  Result<Request> read() {
    Result<Request> request =
        read_request(conversation_.connection.input(), conversation_.login ? users_bytes : strangers_bytes);
    heard_ = without_value(request);
    return request;
  }

  Result<void> say(std::string_view line) {
    return conversation_.connection.send(fmt::format("{}\r\n", line));
  }
  access::Principal& principal() { return conversation_.login->principal(); }

  Reply execute(const Request& request) {
    using enum When;
    static constexpr std::array<Command, 14> commands{{
        {"AUTHENTICATE", before_login, 1, 2, &Session::authenticate},
        {"STARTTLS", before_login, 0, 0, &Session::start_tls},
        {"CAPABILITY", always, 0, 0, &Session::capability},
        {"NOOP", always, 0, 1, &Session::noop},
        {"LOGOUT", always, 0, 0, &Session::log_out},
        {"UNAUTHENTICATE", after_login, 0, 0, &Session::unauthenticate},
        {"HAVESPACE", after_login, 2, 2, &Session::have_space},
        {"PUTSCRIPT", after_login, 2, 2, &Session::put},
        {"CHECKSCRIPT", after_login, 1, 1, &Session::check},
        {"LISTSCRIPTS", after_login, 0, 0, &Session::list},
        {"GETSCRIPT", after_login, 1, 1, &Session::get},
        {"SETACTIVE", after_login, 1, 1, &Session::activate},
        {"RENAMESCRIPT", after_login, 2, 2, &Session::rename},
        {"DELETESCRIPT", after_login, 1, 1, &Session::remove},
    }};
    TRY(request.fault);
    const std::string name = request.words.empty() ? "" : to_upper(request.words.front().text);
    const auto* const command = std::ranges::find(commands, name, &Command::name);
    if (command == commands.end()) return fail(Errc::invalid, "Unknown command");
    if (command->when == (conversation_.login ? before_login : after_login))
      return fail(Errc::invalid, conversation_.login ? "You have logged in already" : "Log in first");
    const Arguments arguments = Arguments(request.words).subspan(1);
    const auto strings =
        std::ranges::count(arguments, true, &Word::is_string) + (name == "HAVESPACE" ? 1 : 0);
    if (arguments.size() < command->least || arguments.size() > command->most ||
        std::cmp_less(strings, arguments.size()))
      return fail(Errc::invalid, "Wrong arguments for " + name);
    if (const Result<void> allowed =
            conversation_.login ? conversation_.login->check_if_due() : Result<void>();
        !allowed) {
      farewell_ = reason_for(allowed.error());
      return done;
    }
    return (this->*command->run)(arguments);
  }

  Reply capability(Arguments /*none*/) {
    std::vector<std::string_view> mechanisms;
    for (const access::SaslMechanism& it : sasl_mechanisms(service_)) mechanisms.push_back(it.name);
    if (!check_privacy(service_, conversation_.client)) mechanisms.clear();
    TRY(say(R"("IMPLEMENTATION" "Restante")"));
    TRY(say(fmt::format(R"("SIEVE" "{}")", fmt::join(sieve::Language::for_users().capabilities, " "))));
    TRY(say(R"("NOTIFY" "mailto")"));
    TRY(say(fmt::format(R"("MAXREDIRECTS" "{}")", max_redirects_)));
    TRY(say(fmt::format(R"("SASL" "{}")", fmt::join(mechanisms, " "))));
    if (conversation_.login) TRY(say(R"("OWNER" )" + as_string(conversation_.login->user_name())));
    if (!conversation_.login && conversation_.offers_tls()) TRY(say(R"("STARTTLS")"));
    TRY(say(R"("UNAUTHENTICATE")"));
    TRY(say(R"("VERSION" "1.0")"));
    return R"("Restante ready")";
  }

  Reply start_tls(Arguments /*none*/) {
    if (!conversation_.offers_tls()) return fail(Errc::invalid, "TLS is not available");
    TRY(say(R"(OK "Begin TLS")"));
    if (conversation_.start_tls()) return capability({});
    heard_ = fail(Errc::closed);
    return done;
  }

  Reply authenticate(Arguments arguments) {
    const auto ask = [this](std::string_view challenge) -> Result<std::string> {
      TRY(say(fmt::format("\"{}\"", challenge)));
      const Request response = TRY(read());
      if (!response.fault || response.words.size() != 1) return fail(Errc::invalid, "Expected one string");
      return response.words.front().text;
    };
    const auto exchange =
        access::in_base64(arguments.size() > 1 ? std::optional(arguments[1].text) : std::nullopt, ask);
    const auth::Login proven =
        TRY(prove_by_sasl(service_, conversation_.client, to_upper(arguments[0].text), exchange));
    TRY(conversation_.sign_in(proven, [this](const Error& refusal) { farewell_ = reason_for(refusal); }));
    return R"("Logged in")";
  }

  Reply unauthenticate(Arguments /*none*/) {
    conversation_.sign_out();
    return done;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is in the table of commands.
  Reply noop(Arguments tag) {
    return tag.empty() ? done : fmt::format("(TAG {}) {}", as_string(tag[0].text), done);
  }

  Reply log_out(Arguments /*none*/) {
    is_over_ = true;
    return R"("Bye")";
  }

  static Reply done_if(const Result<void>& result) {
    TRY(result);
    return done;
  }

  Reply have_space(Arguments arguments) {
    const std::optional<std::uint64_t> bytes = parse_number<std::uint64_t>(arguments[1].text);
    if (!bytes) return fail(Errc::invalid, "HAVESPACE needs a name and a number");
    return done_if(access::check_room_for_script(principal(), arguments[0].text, *bytes));
  }

  Reply put(Arguments arguments) {
    return done_if(access::put_script(principal(), {arguments[0].text, arguments[1].text}, false));
  }
  Reply check(Arguments script) { return done_if(access::check_script(principal(), script[0].text)); }
  Reply activate(Arguments name) { return done_if(access::activate_script(principal(), name[0].text)); }
  Reply rename(Arguments names) {
    return done_if(access::rename_script(principal(), names[0].text, names[1].text));
  }
  Reply remove(Arguments name) { return done_if(access::remove_script(principal(), name[0].text)); }
  Reply get(Arguments name) {
    return done_if(say(as_literal(TRY(access::read_script(principal(), name[0].text)))));
  }

  Reply list(Arguments /*none*/) {
    const mail::Scripts scripts = TRY(access::list_scripts(principal()));
    for (const mail::StoredScript& script : scripts.all)
      TRY(say(as_string(script.name) + (script.name == scripts.active ? " ACTIVE" : "")));
    return done;
  }

  std::uint32_t max_redirects_;
  access::Conversation& conversation_;
  const access::Service& service_;
  Result<void> heard_;  // Whether the last request could be read.
  std::string farewell_;
  bool is_over_ = false;
};

}  // namespace

void speak(std::uint32_t max_redirects, access::Conversation& conversation) {
  Session(max_redirects, conversation).run();
}

}  // namespace restante::managesieve
