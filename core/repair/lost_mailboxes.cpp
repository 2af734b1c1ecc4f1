#include "core/repair/lost_mailboxes.h"

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/destruction.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/repair/inventory.h"
#include "core/repair/object_name.h"
#include "core/repair/purge.h"

namespace restante::repair {
namespace {

void report_missing(mail::Account& account, const std::string& name, const mail::MailboxId& id,
                    Report& report) {
  report.add(
      {name, "missing_mailbox", "the registry has lost the name, rights and uses of the mailbox " + id.hex()},
      [&] { return enter_again(account, id); });
}

Result<void> check_unregistered_head(mail::Account& account, const std::string& name,
                                     const mail::MailboxId& id, Report& report) {
  const mail::MailboxView view = TRY(mail::MailboxView::open_remains(account.context(), {account.id(), id}));
  if (view.header().retired) {
    report.add({name, "unfinished_deletion", "of the mailbox " + id.hex()},
               [&] { return destroy_mailbox(account.context(), view.ref()); });
  } else if (view.header().uid_next > 1) {  // Else it can be the late write of a creation that was given up.
    report_missing(account, name, id, report);
  }
  return {};
}

Result<bool> has_unclaimed_blob(mail::Account& account, const Inventory& inventory,
                                const std::vector<ObjectId>& listed, mail::ObjectOwners object_owners) {
  const std::vector<ObjectId> loose = TRY(loose_objects_of(account, object_owners));
  const std::set<ObjectId> owned(loose.begin(), loose.end());
  for (const ObjectId& object : listed) {
    const ObjectName parts(object.name);
    const auto blob = mail::BlobId::from_hex(parts.id);
    if (parts.kind != "blob" || !blob || object.pool != Pool::data || owned.contains(object)) continue;
    const auto claim = inventory.claimed.lower_bound({*blob, 0});
    if (claim != inventory.claimed.end() && claim->first == *blob) continue;
    const Result<ObjectView> still_there = account.context().store().read_one({.object = object});
    TRY(tolerate(Errc::not_found, still_there));
    if (still_there) return true;
  }
  return false;
}

}  // namespace

Result<void> enter_named_mailboxes(mail::Account& account, const std::string& name, Report& report) {
  for (const mail::MailboxId& id : TRY(find_lost_entries(account))) {
    const Result<mail::MailboxHeader> head =
        mail::Mailbox(account.context(), {account.id(), id}).read_header();
    TRY(tolerate(Errc::not_found, head));
    if (head) report_missing(account, name, id, report);  // Else the inventory tells of the loss.
  }
  return {};
}

Result<void> settle_lost_entries(mail::Account& account, const std::string& name,
                                 const std::vector<ObjectId>& listed, mail::ObjectOwners object_owners,
                                 Report& report) {
  const mail::Account::State state = TRY(account.read_state());
  if (!state.has_lost_entries()) return {};
  const std::uint64_t left_before = report.left_wrong();
  for (const ObjectId& object : listed) {
    const ObjectName parts(object.name);
    const auto id = mail::MailboxId::from_hex(parts.id);
    if (parts.kind != "mailbox" || !id || parts.has_number || object.pool != Pool::index) continue;
    if (std::ranges::count(state.mailboxes, *id, &mail::MailboxEntry::id) == 0)
      TRY(tolerate(Errc::not_found, check_unregistered_head(account, name, *id, report)));
  }
  if (report.left_wrong() > left_before) return {};

  const Inventory inventory = TRY(Inventory::take_what_is_left(account));
  if (!inventory.state.has_lost_entries() ||
      TRY(has_unclaimed_blob(account, inventory, listed, object_owners)))
    return {};
  const std::size_t lost = inventory.state.header.mailboxes - inventory.state.mailboxes.size();
  report.add({name, "wrong_count", "the registry counts mailboxes of which no mail is left"}, [&] {
    return account.update([&](mail::AccountEdit& edit) -> Result<void> {
      const std::size_t entries =
          TRY(edit.draft.list<mail::MailboxEntry>(mail::account_key::mailboxes)).size();
      if (edit.header.mailboxes != entries + lost) return fail(Errc::busy, "the registry has changed");
      edit.header.mailboxes = static_cast<std::uint32_t>(entries);
      return {};
    });
  });
  return {};
}

}  // namespace restante::repair
