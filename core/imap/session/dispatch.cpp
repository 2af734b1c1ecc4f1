#include "core/imap/session/dispatch.h"

#include <fmt/format.h>

#include "core/imap/commands/commands.h"
#include "core/imap/notify/idle_waiter.h"

namespace restante::imap {
namespace {

constexpr std::uint64_t stranger_literal_bytes = 64UZ << 10;

enum class Needs : std::uint8_t { nothing, stranger, user, mailbox };

struct Command {
  std::string_view name;
  Needs needs;
  Reply (*run)(Session&);
  bool takes_uid = false;
};

constexpr std::array commands = {
    Command{"APPEND", Needs::user, append},
    Command{"AUTHENTICATE", Needs::stranger, authenticate},
    Command{"CAPABILITY", Needs::nothing, capability},
    Command{"CHECK", Needs::mailbox, noop},
    Command{"CLOSE", Needs::mailbox, close},
    Command{"COMPRESS", Needs::user, compress},
    Command{"COPY", Needs::mailbox, copy, true},
    Command{"CREATE", Needs::user, create},
    Command{"DELETE", Needs::user, delete_mailbox},
    Command{"DELETEACL", Needs::user, delete_acl},
    Command{"ENABLE", Needs::user, enable},
    Command{"EXAMINE", Needs::user, examine},
    Command{"EXPUNGE", Needs::mailbox, expunge, true},
    Command{"FETCH", Needs::mailbox, fetch, true},
    Command{"GETACL", Needs::user, get_acl},
    Command{"GETMETADATA", Needs::user, get_metadata},
    Command{"GETQUOTA", Needs::user, get_quota},
    Command{"GETQUOTAROOT", Needs::user, get_quota_root},
    Command{"ID", Needs::nothing, id},
    Command{"IDLE", Needs::user, idle},
    Command{"LIST", Needs::user, list},
    Command{"LISTRIGHTS", Needs::user, list_rights},
    Command{"LOGIN", Needs::stranger, login},
    Command{"LOGOUT", Needs::nothing, logout},
    Command{"LSUB", Needs::user, lsub},
    Command{"MOVE", Needs::mailbox, move, true},
    Command{"MYRIGHTS", Needs::user, my_rights},
    Command{"NAMESPACE", Needs::user, namespaces},
    Command{"NOOP", Needs::nothing, noop},
    Command{"NOTIFY", Needs::user, notify},
    Command{"RENAME", Needs::user, rename},
    Command{"REPLACE", Needs::mailbox, replace, true},
    Command{"SEARCH", Needs::mailbox, search, true},
    Command{"SELECT", Needs::user, select},
    Command{"SETACL", Needs::user, set_acl},
    Command{"SETMETADATA", Needs::user, set_metadata},
    Command{"SETQUOTA", Needs::user, set_quota},
    Command{"SORT", Needs::mailbox, sort, true},
    Command{"STARTTLS", Needs::stranger, start_tls},
    Command{"STATUS", Needs::user, status},
    Command{"STORE", Needs::mailbox, store, true},
    Command{"SUBSCRIBE", Needs::user, subscribe},
    Command{"THREAD", Needs::mailbox, thread, true},
    Command{"UNAUTHENTICATE", Needs::user, unauthenticate},
    Command{"UNSELECT", Needs::mailbox, unselect},
    Command{"UNSUBSCRIBE", Needs::user, unsubscribe},
};

Reply dispatch(Session& session) {
  if (session.tag == "*") return "BAD Expected a tag";
  const std::string name = TRY(session.read_command_name());
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end() || (session.by_uid && !command->takes_uid)) return "BAD Unknown command";
  if (command->needs == Needs::stranger && session.login) return "BAD Already logged in";
  if (command->needs >= Needs::user && !session.login) return "BAD Log in first";
  if (command->needs == Needs::mailbox && !session.selection) return "BAD Select a mailbox first";

  if (session.login) session.end_unless(session.login->check_if_due());
  if (!session.farewell.empty()) return "NO [UNAVAILABLE] The session is ending";
  const Instant began = deadline_in(0s);
  Reply reply = command->run(session);
  if (session.service.meters != nullptr && name != "IDLE")
    session.service.meters->note_imap_command(name, deadline_in(0s) - began);
  if (session.login && (failed_with(reply, Errc::no_account) || failed_with(reply, Errc::busy)))
    session.check_account();
  if (session.login) {
    const mail::AccountId& own = session.principal().id();
    session.principal().context().note_if_damaged(
        session.selection ? session.selection->mailbox().ref.account : own, reply);
    session.principal().context().note_if_damaged(own, reply);
  }
  return reply;
}

Result<void> take_command(Session& session) {
  TRY(session.begin_command());
  const Reply reply = dispatch(session);
  const Result<void> skipped = session.input.skip_rest(
      session.login ? 2 * session.service.access.max_message_bytes + (1UZ << 20) : stranger_literal_bytes);
  if (skipped || failed_with(skipped, Errc::too_large)) TRY(session.finish(session.tag, reply));
  TRY(skipped);
  return session.after_reply ? std::exchange(session.after_reply, nullptr)() : Result<void>();
}

Result<void> take_commands(Session& session) {
  if (session.farewell.empty())
    TRY(session.untagged(fmt::format("OK [CAPABILITY {}] Restante ready", capabilities_of(session))));
  while (!session.logged_out && session.farewell.empty()) {
    if (is_cancelled()) return fail(Errc::cancelled);
    if (session.idle_waiter) TRY(session.idle_waiter->wait_for_input(IdleWaiter::During::notify));
    if (session.farewell.empty()) TRY(take_command(session));
  }
  return {};
}

}  // namespace

void run_session(Session& session) {
  const Result<void> ended = take_commands(session);
  if (failed_with(ended, Errc::cancelled) && session.farewell.empty()) session.farewell = "Shutting down";
  if (failed_with(ended, Errc::timed_out)) session.farewell = "Idle for too long";
  if (failed_with(ended, Errc::too_large)) session.farewell = "[TOOBIG] The command is too long";
  if (!session.farewell.empty()) (void)session.untagged("BYE " + session.farewell);
  session.connection.finish();
}

}  // namespace restante::imap
