#include "core/mail/account/registry.h"

#include <algorithm>

#include "core/coord/interruption.h"
#include "core/coord/removal.h"
#include "core/mail/account/settings.h"
#include "core/mail/mailbox/destruction.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/mailbox/uid_validity.h"
#include "core/mail/removed/handover.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/write/recovery.h"

namespace restante::mail {
namespace {

namespace key = account_key;
using State = MailboxEntry::State;

constexpr std::uint32_t max_mailboxes = 20'000;

struct Subscription {
  static constexpr codec::Format format{"subscription", 1};
  static auto fields(auto& self) { return std::tie(self.name); }
  std::string name;
};

Result<void> check_free(AccountEdit& edit, const std::string& name) {
  TRY(check_mailbox_name(name));
  if (name == inbox_name || TRY(edit.draft.find<NameEntry>(key::of_name(name)))) {
    return fail(Errc::exists, "the mailbox exists already");
  }
  return {};
}

void give_name(AccountEdit& edit, const MailboxEntry& entry) {
  edit.draft.put_uncached(key::of_name(entry.name), NameEntry{entry.id, entry.name});
}

Result<void> give_up_name(AccountEdit& edit, const MailboxEntry& entry, const UidValidities& known) {
  edit.draft.erase(key::of_name(entry.name));
  return retire_name(edit, entry, known);
}

void change_state(AccountEdit& edit, const MailboxEntry& entry, State state) {
  MailboxEntry changed = entry;
  changed.state = state;
  changed.since = edit.context.now();
  edit.replace(entry, changed);
  if (state == State::active) give_name(edit, entry);
  if (entry.state == State::active || state == State::active) edit.log_change_of(entry.id);
}

// Once the tombstone is durable the user's part is done, and a scrub can do the rest.
Result<void> bury(Account& account, std::span<const MailboxId> likely,
                  const std::function<Result<MailboxEntry>(AccountEdit&)>& choose) {
  const FreeingSpace freeing;
  const UidValidities known = TRY(read_uid_validities(account, likely));
  TRY(prepare_for_removal(account));
  MailboxId id;
  TRY(account.update_durably([&](AccountEdit& edit) -> Result<void> {
    MailboxEntry entry = TRY(choose(edit));
    if (entry.name == inbox_name) return fail(Errc::invalid, "INBOX cannot be deleted");
    if (keeps_removed_mail(edit.context, edit.header)) entry.deleter = account.actor();
    const auto subscription = edit.draft.find<Subscription>(hashed_key(key::subscriptions, entry.name));
    TRY(tolerate(Errc::corrupt, subscription));
    entry.was_subscribed = !subscription || *subscription;
    HistoryEvent event{.kind = HistoryEvent::Kind::deletion,
                       .actor = account.actor(),
                       .details = {{"mailbox", entry.name}},
                       .count = entry.usage.messages};
    if (!entry.deleter) event.details[not_kept] = "yes";
    edit.note(std::move(event));
    TRY(give_up_name(edit, entry, known));
    change_state(edit, entry, State::deleted);
    id = entry.id;
    return {};
  }));
  (void)retire_mailbox(account.context(), {account.id(), id});  // Sessions that have it open learn at once.
  account.context().in_background("destroy",
                                  [account, id]() mutable { return resolve_mailbox(account, id); });
  return {};
}

Result<void> activate(Account& account, const MailboxId& id, std::uint32_t uid_validity) {
  TRY(Mailbox(account.context(), {account.id(), id}).create(uid_validity));
  TRY(coord::may_be_interrupted<"mail.before_activation">());
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    const std::optional<MailboxEntry> entry = TRY(edit.draft.find<MailboxEntry>(key::of(id)));
    if (!entry || entry->state != State::creating) return fail(Errc::cancelled, "the creation took too long");
    TRY(check_free(edit, entry->name));
    change_state(edit, *entry, State::active);
    return {};
  });
}

// Returns those that need a new UIDVALIDITY for their new names.
Result<std::vector<MailboxId>> move_names(AccountEdit& edit, std::span<const MailboxEntry> moving,
                                          const std::string& from, const std::string& to,
                                          const UidValidities& known) {
  const auto new_name = [&](const MailboxEntry& entry) { return to + entry.name.substr(from.size()); };
  std::vector<std::string> keys{key::of_name(to)};
  for (const MailboxEntry& entry : moving) {
    keys.insert(keys.end(), {key::of(entry.id), key::of_name(new_name(entry)), retired_name_key(entry.name),
                             retired_name_key(new_name(entry))});
  }
  TRY(edit.draft.prefetch(keys));
  TRY(check_free(edit, to));
  for (const MailboxEntry& entry : moving) TRY(give_up_name(edit, entry, known));
  std::vector<MailboxId> clashing;
  for (const MailboxEntry& entry : moving) {
    MailboxEntry renamed = TRY(edit.open_mailbox(entry.id));
    renamed.name = new_name(entry);
    TRY(check_free(edit, renamed.name));
    if (TRY(needs_new_uid_validity(edit, renamed, known))) clashing.push_back(entry.id);
    edit.replace(entry, renamed);
    give_name(edit, renamed);
    edit.log_change_of(entry.id);
  }
  return clashing;
}

// Errc::busy, with no change, if it leaves any in `clashing`.
Result<void> try_rename(Account& account, const std::string& from, const std::string& to,
                        const std::optional<MailboxId>& expected,
                        const std::function<bool(const MailboxEntry&)>& stays,
                        std::vector<MailboxId>& clashing) {
  const auto is_unmoved = [&](const MailboxEntry& it) {
    return it.state != State::active || !is_at_or_under(it.name, from) || (stays && stays(it));
  };
  std::vector<MailboxId> likely;
  for (const MailboxEntry& it : TRY(list_mailboxes(account))) {
    if (!is_unmoved(it)) likely.push_back(it.id);
  }
  const UidValidities known = TRY(read_uid_validities(account, likely));
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    clashing.clear();
    std::vector<MailboxEntry> moving = TRY(edit.draft.list<MailboxEntry>(key::mailboxes));
    std::erase_if(moving, is_unmoved);
    const auto named = std::ranges::find(moving, from, &MailboxEntry::name);
    if (moving.empty() || (expected && (named == moving.end() || named->id != *expected)))
      return no_such_mailbox();
    clashing = TRY(move_names(edit, moving, from, to, known));
    if (!clashing.empty()) return fail(Errc::busy, "Another mailbox has just had that name");
    return {};
  });
}

}  // namespace

Result<std::vector<MailboxEntry>> list_mailboxes(Account& account) {
  std::vector<MailboxEntry> entries = TRY(account.list<MailboxEntry>(key::mailboxes));
  std::erase_if(entries, [](const MailboxEntry& entry) { return entry.state != State::active; });
  std::ranges::sort(entries, {}, &MailboxEntry::name);
  return entries;
}

Result<MailboxRef> find_mailbox(Account& account, const std::string& name) {
  if (name == inbox_name) return MailboxRef::inbox_of(account.id());
  const KeyValues found = TRY(account.read({key::of_name(name)})).keys;
  if (!found.contains(key::of_name(name))) return no_such_mailbox();
  const Result<NameEntry> named = codec::decode<NameEntry>(found.at(key::of_name(name)));
  if (!failed_with(named, Errc::corrupt)) return MailboxRef{account.id(), TRY(named).id};
  account.context().note_if_damaged(account.id(), named);
  const std::vector<MailboxEntry> entries = TRY(list_mailboxes(account));
  const auto entry = std::ranges::find(entries, name, &MailboxEntry::name);
  return entry == entries.end() ? no_such_mailbox() : Result<MailboxRef>({account.id(), entry->id});
}

Result<MailboxRef> find_delivery_target(Account& account, const std::string& name) {
  const auto if_open = [&]() -> Result<MailboxRef> {
    const MailboxRef named = TRY(find_mailbox(account, name));
    if (TRY(account.read_entry(named.id)).lock.keeps_out(account.context())) return no_such_mailbox();
    return named;
  };
  const Result<MailboxRef> target = if_open();
  return failed_with(target, Errc::not_found) ? MailboxRef::inbox_of(account.id()) : target;
}

//   After       Durable                A reader sees  Who cleans up
//   1 register  an entry, "creating"   nothing        resolve_mailbox(), which makes step 3 fail
//   2 head      and the head           nothing        the same
//   3 activate  the entry and its name the mailbox    nobody
Result<MailboxRef> create_mailbox(Account& account, const std::string& name, const MailboxEntry& model) {
  Context& context = account.context();
  const MailboxEntry entry{.id = MailboxId::draw(context.ports().random),
                           .name = name,
                           .state = State::creating,
                           .since = context.now(),
                           .counts = model.counts,
                           .acl = model.acl,
                           .uses = model.uses,
                           .replaces = model.replaces};
  std::uint32_t uid_validity = 0;
  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    TRY(check_free(edit, name));
    if (++edit.header.mailboxes > max_mailboxes) return fail(Errc::too_large, "Too many mailboxes");
    uid_validity = edit.header.uid_validity = next_uid_validity(context, edit.header.uid_validity);
    edit.draft.put(key::of(entry.id), entry);
    return {};
  }));
  if (const Result<void> activated = activate(account, entry.id, uid_validity); !activated) {
    context.in_background("clean up",
                          [account, id = entry.id]() mutable { return resolve_mailbox(account, id); });
    return std::unexpected(activated.error());
  }
  return MailboxRef{account.id(), entry.id};
}

// A mailbox that needs a new UIDVALIDITY gets it first. If the rename then fails, that only costs its clients
// a download.
Result<void> rename_mailbox(Account& account, const std::string& from, const std::string& to,
                            const std::optional<MailboxId>& expected,
                            const std::function<bool(const MailboxEntry&)>& stays) {
  if (from == inbox_name) return fail(Errc::invalid, "INBOX cannot be renamed");
  if (from != to && is_at_or_under(to, from)) return fail(Errc::invalid, "A mailbox cannot go under itself");
  std::vector<MailboxId> clashing;
  Result<void> renamed = try_rename(account, from, to, expected, stays, clashing);
  if (!failed_with(renamed, Errc::busy) || clashing.empty()) return renamed;
  for (const MailboxId& id : clashing) TRY(renew_uid_validity(account, id));
  return try_rename(account, from, to, expected, stays, clashing);
}

Result<void> delete_mailbox(Account& account, const std::string& name,
                            const std::optional<MailboxId>& expected) {
  const Result<MailboxRef> found = find_mailbox(account, name);
  TRY(tolerate(Errc::not_found, found));
  const std::vector<MailboxId> likely = found ? std::vector{found->id} : std::vector<MailboxId>();
  return bury(account, likely, [&](AccountEdit& edit) -> Result<MailboxEntry> {
    if (name == inbox_name) return edit.open_mailbox(MailboxRef::inbox_of(account.id()).id);
    const std::optional<NameEntry> named = TRY(edit.draft.find<NameEntry>(key::of_name(name)));
    if (!named || named->id != expected.value_or(named->id)) return no_such_mailbox();
    return edit.open_mailbox(named->id);
  });
}

// The lock only keeps the deletion from starving. What protects the mail is the last check: every change
// leaves an intent until the registry has its MODSEQ.
Result<void> delete_mailbox_if_unchanged(Account& account, const MailboxId& id, ModSeq planned) {
  const FreeingSpace freeing;
  TRY(lock_mailbox(account, id, deletion_lock));
  const auto delete_locked = [&]() -> Result<void> {
    for (const Intent& intent : TRY(account.list<Intent>(key::intents))) {
      if (intent.mailbox == id) TRY(resolve_intent(account, intent.id));
    }
    return bury(account, {&id, 1}, [&](AccountEdit& edit) -> Result<MailboxEntry> {
      MailboxEntry entry = TRY(edit.open_mailbox(id));
      const std::vector<Intent> intents = TRY(edit.draft.list<Intent>(key::intents));
      if (entry.usage_as_of > planned || std::ranges::count(intents, id, &Intent::mailbox) > 0) {
        return fail(Errc::conflict, "the mailbox has changed since its deletion was planned");
      }
      return entry;
    });
  };
  Result<void> deleted = delete_locked();
  if (!deleted) (void)lock_mailbox(account, id, 0s);
  return deleted;
}

Result<void> resolve_mailbox(Account& account, const MailboxId& id) {
  const FreeingSpace freeing;
  std::optional<MailboxEntry> entry;
  const Result<void> buried = account.update([&](AccountEdit& edit) -> Result<void> {
    entry = TRY(edit.draft.find<MailboxEntry>(key::of(id)));
    if (entry && entry->state == State::creating) change_state(edit, *entry, State::deleted);
    return {};
  });
  TRY(tolerate(Errc::no_account, buried));
  if (!buried || (entry && entry->state == State::active)) return {};

  const Result<void> destroyed = destroy_mailbox(account, entry.value_or(MailboxEntry{.id = id}));
  TRY(tolerate(Errc::corrupt, destroyed));
  if (!destroyed) {
    if (entry && entry->deleter) TRY(inspect_area(account));  // Else it is not the mailbox that is damaged.
    // What a damaged mailbox still holds is left to the scrub, which files it if it was to be kept.
    if (entry && entry->deleter) TRY(account.note_loss());
    TRY(coord::remove_objects(account.context().store(), std::vector{head_object({account.id(), id})}));
  }
  if (entry) TRY(tolerate(Errc::corrupt, forget_handovers(account, id)));
  return tolerate(Errc::no_account, account.update([&](AccountEdit& edit) -> Result<void> {
    if (!TRY(edit.draft.find<MailboxEntry>(key::of(id)))) return {};
    edit.draft.erase(key::of(id));
    edit.draft.erase(key::annotations_of(id));
    --edit.header.mailboxes;
    edit.is_news = true;  // A follower that the tombstone woke may have found the head not yet retired.
    return {};
  }));
}

Result<void> complete_names(Account& account) {
  return account.update([](AccountEdit& edit) -> Result<void> {
    for (const MailboxEntry& entry : TRY(edit.draft.list<MailboxEntry>(key::mailboxes))) {
      if (entry.state == State::active && entry.name != inbox_name && !edit.header.closed)
        give_name(edit, entry);
    }
    return {};
  });
}

Result<void> set_subscribed(Account& account, const std::string& name, bool subscribed) {
  TRY(check_mailbox_name(name));
  return account.update_durably([&](AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    return edit.set_listed(hashed_key(key::subscriptions, name), Subscription{name}, subscribed);
  });
}

Result<std::vector<std::string>> list_subscriptions(Account& account) {
  std::vector<std::string> names;
  for (Subscription& it : TRY(account.list<Subscription>(key::subscriptions)))
    names.push_back(std::move(it.name));
  std::ranges::sort(names);
  return names;
}

}  // namespace restante::mail
