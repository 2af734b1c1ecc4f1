// The commands that change the registry.

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/mail/copy.h"
#include "core/mail/registry.h"

namespace restante::imap {
namespace {

Result<std::string> read_last_name(Session& session) {
  std::string name = TRY(read_mailbox_name(session.input));
  TRY(session.input.end_command());
  return name;
}

// The syntax was right, so a bad name gets a NO.
template <class T>
Reply reply_to(const Result<T>& done) {
  if (failed_with(done, Errc::invalid)) return "NO [CANNOT] " + done.error().message;
  TRY(done);
  return "OK Done";
}

// As RFC 3501 has it: the messages go, and INBOX and the mailboxes under it stay.
Result<void> rename_inbox(mail::Account& account, const std::string& to) {
  const mail::MailboxRef target = TRY(create_mailbox(account, to));
  TRY(move_messages(account.context(), mail::MailboxRef::inbox_of(account.id()), mail::UidSet::from(1),
                    target));
  return {};
}

Reply change_subscription(Session& session, bool subscribed) {
  const std::string name = TRY(read_last_name(session));
  return reply_to(set_subscribed(*session.account, name, subscribed));
}

}  // namespace

Reply create(Session& session) {
  std::string name = TRY(read_last_name(session));
  if (name.ends_with(mail::hierarchy_separator)) name.pop_back();
  return reply_to(create_mailbox(*session.account, name));
}

Reply delete_mailbox(Session& session) {
  const std::string name = TRY(read_last_name(session));
  const mail::MailboxRef ref = TRY(session.find_mailbox(name));
  const Result<void> deleted = mail::delete_mailbox(*session.account, name);
  if (deleted && session.selection && session.selection->ref() == ref) session.selection.reset();
  return reply_to(deleted);
}

Reply rename(Session& session) {
  const std::string from = TRY(read_mailbox_name(session.input));
  const std::string to = TRY(read_last_name(session));
  mail::Account& account = *session.account;
  return reply_to(from == mail::inbox_name ? rename_inbox(account, to) : rename_mailbox(account, from, to));
}

Reply subscribe(Session& session) { return change_subscription(session, true); }
Reply unsubscribe(Session& session) { return change_subscription(session, false); }

}  // namespace restante::imap
