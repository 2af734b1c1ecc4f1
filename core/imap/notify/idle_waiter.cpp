#include "core/imap/notify/idle_waiter.h"

#include "core/imap/commands/commands.h"
#include "core/imap/fetch/fetch.h"

namespace restante::imap {
namespace {
// Changes in further accounts are found by the poll behind these.
constexpr std::size_t max_watches = 8;
}  // namespace

Result<void> IdleWaiter::wait_for_input(During during) {
  wire::Connection& connection = session_.connection;
  const Options& options = session_.service.options;
  const Instant deadline = deadline_in(options.idle_time);
  if (during == During::idle || (session_.selection && session_.selection->has_arrivals())) bell_.ring();
  for (Instant keepalive = deadline_in(options.keepalive_time);;) {
    const bool has_rung = bell_.take();
    if (follow_accounts() || has_rung) report(during);
    if (deadline_in(0s) >= keepalive) {
      TRY(session_.untagged("OK Still here"));
      keepalive = deadline_in(options.keepalive_time);
    }
    TRY(connection.flush());
    if (!session_.farewell.empty() || !connection.input().buffered().empty()) return {};
    connection.input().shrink();
    if (session_.selection) session_.selection->opened().rest();
    trim_stack();

    const Doorbell::Listening listening(bell_);
    connection.set_deadline(std::min(deadline, keepalive));
    const Result<std::string_view> arrived = connection.input().peek();
    connection.set_deadline(never);
    if (arrived) return {};
    if (!failed_with(arrived, Errc::timed_out) || deadline_in(0s) >= deadline)
      return std::unexpected(arrived.error());
  }
}

// Returns whether any is new, and so may have missed something.
bool IdleWaiter::follow_accounts() {
  std::set<mail::AccountId> wanted{session_.principal().id()};
  if (session_.selection) wanted.insert(session_.selection->mailbox().ref.account);
  for (const mail::AccountId& owner : notifier_ ? notifier_->owners() : std::set<mail::AccountId>()) {
    if (wanted.size() < max_watches) wanted.insert(owner);
  }
  std::erase_if(followers_, [&](const auto& it) { return !wanted.contains(it.first); });
  const std::size_t kept = followers_.size();
  for (const mail::AccountId& id : wanted)
    followers_.try_emplace(id, mail::Account(session_.context(), id), &bell_).first->second.keep_asking();
  return followers_.size() > kept;
}

// What storage fails to tell now, it tells at the next poll.
void IdleWaiter::report(During during) {
  session_.check_account();
  if (!session_.farewell.empty()) return;
  if (session_.selection) (void)report_selected(during);
  if (notifier_ && failed_with(notifier_->report(), Errc::too_large)) {
    (void)session_.untagged("OK [NOTIFICATIONOVERFLOW] Too many mailboxes to watch");
    notifier_.emplace(session_, NotifyRequest());
  }
}

Result<void> IdleWaiter::report_selected(During during) {
  Selection& selection = *session_.selection;
  const NotifyRequest* request = notifier_ ? &notifier_->request() : nullptr;
  if (request == nullptr) {
    TRY(selection.catch_up({.in_turn = true}));
  } else if (request->of_selected != 0) {
    TRY(selection.catch_up({during == During::idle || !request->delays_expunges,
                            (request->of_selected & NotifyRequest::flags) != 0, true}));
  }
  const mail::UidSet arrivals = selection.take_arrivals() & selection.numbering().uids();
  if (request != nullptr && request->of_arrivals)
    TRY(send_messages(session_, arrivals, *request->of_arrivals));
  return selection.conclude();
}

Reply idle(Session& session) {
  TRY(session.input.end_command());
  TRY(session.connection.send("+ Idling\r\n"));
  if (!session.idle_waiter) session.idle_waiter = std::make_unique<IdleWaiter>(session);
  const Result<void> waited = session.idle_waiter->wait_for_input(IdleWaiter::During::idle);
  if (!session.idle_waiter->notifier()) session.idle_waiter.reset();
  if (!waited) session.input.give_up(waited.error());
  if (!waited || !session.farewell.empty()) return "NO [UNAVAILABLE] The session is ending";
  return equals_ignoring_case(trim(TRY(session.input.continuation())), "DONE") ? "OK Done"
                                                                               : "BAD Expected DONE";
}

Reply notify(Session& session) {
  wire::ImapReader& input = session.input;
  const bool is_none = input.take_text(" NONE");
  if (!is_none && !input.take_text(" SET ")) return "BAD Expected SET or NONE";
  if (is_none) TRY(input.end_command());
  Notifier notifier(session, is_none ? NotifyRequest() : TRY(NotifyRequest::read(session)));
  if (session.selection && !is_none) TRY(session.selection->catch_up(Selection::all_news));
  const Result<void> begun = notifier.report();
  if (failed_with(begun, Errc::too_large))
    return refuse(Refusal::too_many_watches, "Too many mailboxes to watch");
  TRY(begun);
  if (session.selection) session.selection->take_arrivals();
  session.idle_waiter = std::make_unique<IdleWaiter>(session);
  session.idle_waiter->notifier().emplace(std::move(notifier));
  return "OK Done";
}

}  // namespace restante::imap
