// The commands that change the registry.

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/imap/listing.h"
#include "core/mail/copy.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/sharing.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

Result<std::string> read_last_name(Session& session) {
  std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  return name;
}

// The syntax was right, so a bad name gets a NO.
template <class T>
Result<T> refusing_bad_names(Result<T> done) {
  return failed_with(done, Errc::invalid) ? refuse("[CANNOT] " + done.error().message) : std::move(done);
}

// The entry of the nearest ancestor that the user can see, whose ACL a new mailbox inherits.
Result<mail::MailboxEntry> check_new_name(Session& session, const std::string& name) {
  TRY(refusing_bad_names(mail::check_mailbox_name(name)));
  if (session.enabled.utf8 && !wire::is_nfc(name))
    return refuse("[CANNOT] A mailbox name is in Unicode's form NFC");
  for (std::string_view above = parent_of(name); !above.empty(); above = parent_of(above)) {
    const Result<Box> parent = find_box(session, std::string(above), "k");
    if (failed_with(parent, Errc::not_found)) continue;
    Result<mail::MailboxEntry> entry =
        mail::Account(session.context(), TRY(parent).ref.account).read_entry(parent->ref.id);
    if (!failed_with(entry, Errc::not_found)) return entry;  // It can be deleted between the two reads.
  }
  if (is_personal(name)) return mail::MailboxEntry();
  if (!session.login->is_master || !mail::is_at_or_under(name, public_root)) return no_permission();
  TRY(mail::open_public_account(session.context()));
  return mail::MailboxEntry();
}

Result<std::set<std::string>> read_uses(wire::ImapReader& input) {
  std::set<std::string> uses;
  TRY(read_modifiers(input, [&](const std::string& modifier) -> Result<void> {
    if (modifier != "USE") return fail(Errc::invalid, "Expected USE");
    TRY(input.expect(' '));
    return input.list([&]() -> Result<void> {
      TRY(input.expect('\\'));
      uses.insert(TRY(special_use_named('\\' + TRY(input.atom()))));
      return {};
    });
  }));
  return uses;
}

Reply change_subscription(Session& session, bool subscribed) {
  const std::string name = TRY(read_last_name(session));
  TRY(refusing_bad_names(set_subscribed(*session.account, name, subscribed)));
  return "OK Done";
}

}  // namespace

Reply create(Session& session) {
  std::string name = TRY(session.read_mailbox_name());
  const std::set<std::string> uses = TRY(read_uses(session.input));
  TRY(session.input.end_command());
  if (name.ends_with(mail::hierarchy_separator)) name.pop_back();
  if (!uses.empty() && !is_personal(name)) return "NO [USEATTR] Only your own mailboxes have uses";

  mail::MailboxEntry model = TRY(check_new_name(session, name));
  model.uses = uses;
  Place place = TRY(find_place(session, name));
  Box made;
  made.ref = TRY(refusing_bad_names(create_mailbox(place.owner, place.name, model)));
  return fmt::format("OK [MAILBOXID ({})] Done", made.object_id());
}

Reply delete_mailbox(Session& session) {
  const Box box = TRY(find_box(session, TRY(read_last_name(session)), "x"));
  Place place = TRY(find_place(session, box.name));
  TRY(refusing_bad_names(mail::delete_mailbox(place.owner, place.name, box.ref.id)));
  if (!session.selection || session.selection->box().ref != box.ref) return "OK Done";
  session.selection.reset();
  TRY(session.untagged("OK [CLOSED] It was the selected mailbox"));
  return "OK Done";
}

Reply rename(Session& session) {
  const std::string from = TRY(session.read_mailbox_name());
  const std::string to = TRY(read_last_name(session));
  // Its owner can also rename a name that only has mailboxes under it.
  const auto expected =
      is_personal(from) ? std::nullopt : std::optional(TRY(find_box(session, from, "x")).ref.id);
  TRY(check_new_name(session, to));
  Place source = TRY(find_place(session, from));
  const Place target = TRY(find_place(session, to));
  if (source.owner.id() != target.owner.id()) return "NO [CANNOT] A mailbox stays with its owner";
  if (from != mail::inbox_name) {
    const auto stays = [&](const mail::MailboxEntry& entry) {
      return !rights_of(session, source.owner.id(), entry).has('x');
    };
    TRY(refusing_bad_names(rename_mailbox(source.owner, source.name, target.name, expected, stays)));
    return "OK Done";
  }
  // As RFC 3501 has it: the messages go, and INBOX and the mailboxes under it stay.
  const mail::MailboxRef made = TRY(refusing_bad_names(create_mailbox(source.owner, to)));
  TRY(move_messages(session.context(), mail::MailboxRef::inbox_of(made.account), mail::UidSet::from(1),
                    made));
  return "OK Done";
}

Reply subscribe(Session& session) { return change_subscription(session, true); }
Reply unsubscribe(Session& session) { return change_subscription(session, false); }

}  // namespace restante::imap
