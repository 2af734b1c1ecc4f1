#include "core/mail/account/account.h"

#include "core/coord/tallied_read.h"
#include "core/mail/account/identity.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/write/removal_pause.h"

namespace restante::mail {
namespace {

namespace key = account_key;

constexpr std::uint32_t max_listed_keys = 50'000;
constexpr std::uint32_t max_waiting_events = 4096;  // If they cannot be archived.
constexpr std::size_t max_detail_bytes = 1024;

std::unexpected<Error> account_is_gone() { return fail(Errc::no_account, "the account is gone"); }

Result<Account::State> state_in(ObjectView& view) {
  Account::State state;
  state.header = TRY(codec::decode<AccountHeader>(view.keys[key::header]));
  state.mailboxes = TRY(codec::decode_all<MailboxEntry>(view.pages[0].entries));
  state.intents = TRY(codec::decode_all<Intent>(view.pages[1].entries));
  if (state.mailboxes.size() < state.header.mailboxes)
    return fail(Errc::corrupt, "the registry has lost a mailbox");
  return state;
}

}  // namespace

Result<void> AccountEdit::check_open() const {
  if (header.closed) return account_is_gone();
  if (header.lock.keeps_out(context)) return fail(Errc::busy, header.name + " is locked");
  return {};
}

Result<MailboxEntry> AccountEdit::open_mailbox(const MailboxId& id) {
  TRY(check_open());
  std::optional<MailboxEntry> entry = TRY(draft.find<MailboxEntry>(key::of(id)));
  if (!entry || entry->state != MailboxEntry::State::active) return no_such_mailbox();
  if (entry->lock.keeps_out(context)) return fail(Errc::busy, "the mailbox is locked");
  return *std::move(entry);
}

void AccountEdit::replace(const MailboxEntry& before, const MailboxEntry& after) {
  header.used = header.used - before.counted_usage() + after.counted_usage();
  logged.removes_mail = logged.removes_mail || after.usage.messages < before.usage.messages ||
                        (after.state == MailboxEntry::State::deleted && before.usage.messages > 0);
  if (std::tie(before.name, before.state, before.uses) != std::tie(after.name, after.state, after.uses))
    ++header.filing;
  draft.put(key::of(after.id), after);
}

void AccountEdit::log(const LogEntry& entry) {
  draft.assume(key::log_entry(header.log_next), false);
  draft.put_uncached(key::log_entry(header.log_next++), entry);
  logged.next = header.log_next;
  logged.messages += entry.uids ? entry.uids->size() : 0;
  logged.is_partial = logged.is_partial || !entry.uids;
  while (header.log_next - header.log_first > context.limits().log_entries) {
    draft.assume(key::log_entry(header.log_first), true);
    draft.erase(key::log_entry(header.log_first++));
  }
}

void AccountEdit::note(HistoryEvent event) {
  if (header.closed) return;
  if (event.actor == Actor()) event.actor = context.actor();
  if (event.time == WallTime()) event.time = context.now();
  event.number = ++header.events;
  for (auto& [name, value] : event.details) value.resize(std::min(value.size(), max_detail_bytes));
  if (header.waiting_events < max_waiting_events) {
    ++header.waiting_events;
    draft.assume(key_of(event), false);
    draft.put_uncached(key_of(event), event);
  }
  noted.push_back(std::move(event));
}

Result<void> AccountEdit::count_listed(bool added) {
  if (added && header.listed_keys >= max_listed_keys) {
    return fail(Errc::too_large, "Too many subscriptions and shared folders");
  }
  is_news = true;
  header.listed_keys = added ? header.listed_keys + 1 : header.listed_keys - 1;
  return {};
}

Account::Account(Context& context, const AccountId& id)
    : context_(&context),
      id_(id),
      object_(context.objects().open(
          account_object(id), {key::header, key::of(MailboxRef::inbox_of(id).id), removal_pause_key})) {}

Account Account::noting(HistoryEvent event) const {
  Account handle = *this;
  handle.event_ = std::make_shared<const HistoryEvent>(std::move(event));
  return handle;
}

Result<void> Account::create(const std::string& name, std::uint32_t last_uid_validity) {
  Mailbox inbox(*context_, MailboxRef::inbox_of(id_));
  TRY(inbox.create(next_uid_validity(*context_, last_uid_validity)));
  const std::uint32_t uid_validity = TRY(inbox.recall_header()).uid_validity;
  const AccountHeader header{.name = name,
                             .log_epoch = context_->ports().random.next(),
                             .mailboxes = 1,
                             .uid_validity = uid_validity};
  const MailboxEntry entry{.id = inbox.ref().id, .name = inbox_name};
  TRY(object_->update([&](coord::Draft& draft) -> Result<void> {
    if (TRY(draft.find<AccountHeader>(key::header))) return {};
    draft.put(key::header, header);
    draft.put(key::of(entry.id), entry);
    return {};
  }));
  return write_identity(context_->store(), id_, name);
}

Result<void> Account::update(const Edit& edit, Duration linger) {
  bool notifies = false;
  LogGrowth logged;
  std::vector<HistoryEvent> noted;
  std::string name;
  const auto change = [&](coord::Draft& draft) -> Result<void> {
    const std::optional<AccountHeader> before = TRY(draft.find<AccountHeader>(key::header));
    if (!before) return explain_absence();
    AccountEdit making{*context_, draft, *before, false, {id_, before->log_next, before->log_next}};
    TRY(edit(making));
    logged = making.logged;
    noted = std::move(making.noted);
    name = before->name;
    if (making.is_news && !making.header.is_tombstone()) ++making.header.news;
    if (codec::encode(making.header) != codec::encode(*before)) draft.put(key::header, making.header);
    notifies = (making.is_news || making.header.log_next != before->log_next ||
                making.header.closed != before->closed) &&
               !context_->is_older(before->watched, watch_lifetime);
    return {};
  };
  TRY(object_->update(change, linger));
  if (logged.next != logged.next_before && context_->listener()) context_->listener()(logged);
  for (const HistoryEvent& event : noted) {
    if (context_->history_listener()) context_->history_listener()(name, event);
    if (event.number % context_->limits().history_page_events != 0) continue;
    context_->soon("history", history_object(id_), context_->limits().linger,
                   [account = Account(*context_, id_)]() mutable {
                     return tolerate(Errc::no_account, archive_history(account));
                   });
  }
  if (notifies) {
    context_->in_background(
        "notify", [&store = context_->store(), object = object_->id()] { return store.notify(object); });
  }
  return {};
}

Result<void> Account::update_durably(const Edit& edit) {
  TRY(update([&](AccountEdit& making) -> Result<void> {
    const std::string before = event_ ? codec::encode(making.header) : "";
    TRY(edit(making));
    if (event_ && making.noted.empty() &&
        (making.draft.has_changes() || codec::encode(making.header) != before))
      making.note(*event_);
    return {};
  }));
  return context_->store().sync();
}

Result<ObjectView> Account::read(std::vector<std::string> keys, std::vector<Scan> scans) {
  keys.emplace_back(key::header);
  Result<ObjectView> view = coord::read_tallied(
      context_->store(), {.object = object_->id(), .keys = std::move(keys), .scans = std::move(scans)});
  if (view ? !view->keys.contains(key::header) : failed_with(view, Errc::not_found)) return explain_absence();
  return view;
}

Result<AccountHeader> Account::read_header() {
  return codec::decode<AccountHeader>(TRY(read({})).keys[key::header]);
}

Result<AccountHeader> Account::recall_header() {
  Result<AccountHeader> header = object_->recall<AccountHeader>(key::header);
  return failed_with(header, Errc::not_found) ? explain_absence() : std::move(header);
}

Result<Account::State> Account::read_state() {
  ObjectView view = TRY(read({}, {{.prefix = key::mailboxes}, {.prefix = key::intents}}));
  return state_in(view);
}

Result<Account::State> Account::read_state_despite_damage() {
  Result<State> whole = read_state();
  if (!failed_with(whole, Errc::corrupt)) return whole;
  context_->note_if_damaged(id_, whole);

  ObjectView view = TRY(read({}, {{.prefix = key::mailboxes}, {.prefix = key::names}}));
  State state;
  state.header = TRY(codec::decode<AccountHeader>(view.keys[key::header]));
  const MailboxId inbox = MailboxRef::inbox_of(id_).id;
  std::map<MailboxId, MailboxEntry> entries{{inbox, {.id = inbox, .name = inbox_name, .is_remade = true}}};
  for (const auto& [stored_key, bytes] : view.pages[1].entries) {
    const Result<NameEntry> named = codec::decode<NameEntry>(bytes);
    if (named && !named->name.empty())
      entries[named->id] = {.id = named->id, .name = named->name, .is_remade = true};
  }
  for (const auto& [stored_key, bytes] : view.pages[0].entries) {
    if (const Result<MailboxEntry> entry = codec::decode<MailboxEntry>(bytes)) entries[entry->id] = *entry;
  }
  if (entries.size() < state.header.mailboxes) return whole;
  for (auto& [id, entry] : entries) {
    state.intents.push_back({.mailbox = id});
    state.mailboxes.push_back(std::move(entry));
  }
  return state;
}

Result<MailboxEntry> Account::read_entry(const MailboxId& mailbox) {
  KeyValues found = TRY(read({key::of(mailbox)})).keys;
  if (TRY(codec::decode<AccountHeader>(found[key::header])).closed || !found.contains(key::of(mailbox)))
    return no_such_mailbox();
  MailboxEntry entry = TRY(codec::decode<MailboxEntry>(found[key::of(mailbox)]));
  if (entry.state != MailboxEntry::State::active) return no_such_mailbox();
  return entry;
}

Result<bool> Account::is_active(const MailboxId& mailbox) {
  const Result<MailboxEntry> entry = read_entry(mailbox);
  TRY(tolerate(Errc::not_found, entry));
  return entry.has_value();
}

// It may have been created meanwhile, so it is lost only if it is missing after its identity was seen.
std::unexpected<Error> Account::explain_absence() {
  const Result<std::optional<std::string>> identity = read_identity(context_->store(), id_);
  if (!identity) return std::unexpected(identity.error());
  if (!*identity) return account_is_gone();
  const Result<ObjectView> view =
      context_->store().read_one({.object = object_->id(), .keys = {key::header}});
  if (!view && !failed_with(view, Errc::not_found)) return std::unexpected(view.error());
  return view && !view->keys.empty() ? account_is_gone()
                                     : fail(Errc::corrupt, id_.hex() + "/account is missing");
}

Result<void> Account::note_loss() {
  const std::uint64_t token = context_->ports().random.next();
  return update([&](AccountEdit& edit) -> Result<void> {
    if (!edit.header.closed) edit.header.losses = token;
    return {};
  });
}

std::uint32_t next_uid_validity(const Context& context, std::uint32_t last) {
  return std::max(static_cast<std::uint32_t>(context.now().time_since_epoch() / 1s), last + 1);
}

}  // namespace restante::mail
