#include "core/imap/session.h"

#include <fmt/core.h>

#include <array>

#include "core/mail/registry.h"
#include "io/text.h"

namespace restante::imap {
namespace {

// A stranger gets little time and memory. RFC 3501 grants a user 30 minutes.
constexpr Duration stranger_patience = 3min;
constexpr Duration user_patience = 30min;
constexpr std::size_t stranger_budget = 8UZ << 10;
constexpr std::size_t user_budget = 1UZ << 20;

Reply capability(Session& session) {
  TRY(session.input.end_command());
  TRY(session.untagged("CAPABILITY " + session.capabilities()));
  return "OK Done";
}

Reply noop(Session& session) {
  TRY(session.input.end_command());
  if (session.selection) TRY(session.selection->catch_up(Selection::Expunges::tell));
  return "OK Done";
}

Reply logout(Session& session) {
  TRY(session.input.end_command());
  session.logged_out = true;
  TRY(session.untagged("BYE Logging out"));
  return "OK Done";
}

Reply unselect(Session& session) {
  TRY(session.input.end_command());
  session.selection.reset();
  return "OK Done";
}

enum class Needs : std::uint8_t { nothing, stranger, user, mailbox };

struct Command {
  std::string_view name;
  Needs needs;
  Reply (*run)(Session&);
  bool takes_uid = false;
};

constexpr std::array commands = {
    Command{"APPEND", Needs::user, append},
    Command{"CAPABILITY", Needs::nothing, capability},
    Command{"CHECK", Needs::mailbox, noop},
    Command{"CLOSE", Needs::mailbox, close},
    Command{"COPY", Needs::mailbox, copy, true},
    Command{"CREATE", Needs::user, create},
    Command{"DELETE", Needs::user, delete_mailbox},
    Command{"EXAMINE", Needs::user, examine},
    Command{"EXPUNGE", Needs::mailbox, expunge, true},
    Command{"FETCH", Needs::mailbox, fetch, true},
    Command{"LIST", Needs::user, list},
    Command{"LOGIN", Needs::stranger, login},
    Command{"LOGOUT", Needs::nothing, logout},
    Command{"LSUB", Needs::user, lsub},
    Command{"MOVE", Needs::mailbox, move, true},
    Command{"NOOP", Needs::nothing, noop},
    Command{"RENAME", Needs::user, rename},
    Command{"SEARCH", Needs::mailbox, search, true},
    Command{"SELECT", Needs::user, select},
    Command{"STATUS", Needs::user, status},
    Command{"STORE", Needs::mailbox, store, true},
    Command{"SUBSCRIBE", Needs::user, subscribe},
    Command{"UNSELECT", Needs::mailbox, unselect},
    Command{"UNSUBSCRIBE", Needs::user, unsubscribe},
};

Reply dispatch(Session& session) {
  if (session.tag == "*") return "BAD Expected a tag";
  const std::string name = TRY(session.read_command_name());
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end() || (session.by_uid && !command->takes_uid)) return "BAD Unknown command";
  if (command->needs == Needs::stranger && session.user) return "BAD Already logged in";
  if (command->needs >= Needs::user && !session.user) return "BAD Log in first";
  if (command->needs == Needs::mailbox && !session.selection) return "BAD Select a mailbox first";
  return command->run(session);
}

std::string reply_for(Session& session, const Error& error) {
  if (error.code == Errc::invalid) return "BAD " + error.message;
  if (error.code == Errc::too_large) return "NO [LIMIT] " + error.message;
  if (error.code == Errc::not_found) return "NO [NONEXISTENT] No such mailbox";
  if (error.code == Errc::exists) return "NO [ALREADYEXISTS] The mailbox exists";
  if (error.code == Errc::over_quota) return "NO [OVERQUOTA] The account is full";
  session.service.mail.ports().log.warn(
      "imap_command_failed", {{"user", session.user ? session.user->name : ""}, {"error", error.message}});
  if (error.code == Errc::corrupt) return "NO [CORRUPTION] Stored data is damaged";
  if (error.code == Errc::no_space) return "NO [UNAVAILABLE] Not enough storage, try again later";
  return "NO [UNAVAILABLE] Temporary storage failure, try again later";
}

Result<void> converse(Session& session) {
  TRY(session.untagged(fmt::format("OK [CAPABILITY {}] Restante ready", session.capabilities())));
  while (!session.logged_out) {
    if (is_cancelled()) return fail(Errc::cancelled);
    TRY(session.begin_command());
    const Reply reply = dispatch(session);
    TRY(session.input.skip_rest());
    TRY(session.finish(session.tag, reply));
    if (failed_with(reply, Errc::closed)) return session.untagged("BYE The account is gone");
    if (session.selection && session.selection->is_deleted())
      return session.untagged("BYE The mailbox has been deleted");
  }
  return {};
}

}  // namespace

Session::Session(const Service& of, std::unique_ptr<Stream> stream)
    : service(of), connection(std::move(stream), stranger_patience), input(connection) {}

Result<void> Session::untagged(std::string_view text) {
  return connection.send(fmt::format("* {}\r\n", text));
}

Result<mail::MailboxRef> Session::find_mailbox(const std::string& name) {
  return mail::find_mailbox(*account, name);
}

Result<void> Session::begin_command() {
  connection.set_patience(user ? user_patience : stranger_patience);
  TRY(input.begin_command(user ? user_budget : stranger_budget));
  tag = input.tag().value_or("*");
  return {};
}

Result<std::string> Session::read_command_name() {
  TRY(input.expect(' '));
  by_uid = input.take_word("UID") && input.take(' ');
  return to_upper(TRY(input.atom()));
}

Result<void> Session::finish(const std::string& command_tag, const Reply& reply) {
  return connection.send(
      fmt::format("{} {}\r\n", command_tag, reply ? *reply : reply_for(*this, reply.error())));
}

bool Session::may_send_password() {
  return service.allow_remote_plaintext || connection.stream().peer().is_local();
}

std::string Session::capabilities() {
  return fmt::format("IMAP4rev1 LITERAL+ MOVE UIDPLUS UNSELECT{}",
                     may_send_password() ? "" : " LOGINDISABLED");
}

void serve(const Service& service, std::unique_ptr<Stream> stream) {
  Session session(service, std::move(stream));
  const Result<void> ended = converse(session);
  if (failed_with(ended, Errc::cancelled)) (void)session.untagged("BYE Shutting down");
  if (failed_with(ended, Errc::timed_out)) (void)session.untagged("BYE Idle for too long");
  if (failed_with(ended, Errc::too_large)) (void)session.untagged("BYE The command is too long");
  (void)session.connection.flush();
}

}  // namespace restante::imap
