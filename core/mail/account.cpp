#include "core/mail/account.h"

#include "core/chunks/address.h"
#include "core/coord/whole_read.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

using coord::Draft;

constexpr const char* header_key = "h";
constexpr const char* mailbox_prefix = "m/";
constexpr const char* intent_prefix = "i/";
constexpr const char* log_prefix = "l/";

std::string key_of(const MailboxId& id) { return mailbox_prefix + id.hex(); }
std::string key_of(const IntentId& id) { return intent_prefix + id.hex(); }
std::string log_key(std::uint64_t sequence) { return log_prefix + codec::sortable(sequence); }
// A name can be longer than a key.
std::string name_key(std::string_view name) { return "n/" + chunks::Address::of(name).hex(); }

struct NameEntry {
  static constexpr codec::Format format{"registry name", 1};
  static auto fields(auto& self) { return std::tie(self.id); }

  MailboxId id;
};

template <class Record>
Result<std::vector<Record>> decode_all(const Page& page) {
  std::vector<Record> records;
  for (const auto& [key, bytes] : page.entries) records.push_back(TRY(codec::decode<Record>(bytes)));
  return records;
}

Usage reserved_by(const Intent& intent) {
  Usage usage;
  for (const Blob& blob : intent.blobs) usage = usage + Usage{blob.size, 1};
  return usage;
}

bool exceeds(const Usage& usage, const Usage& quota) {
  return (quota.bytes > 0 && usage.bytes > quota.bytes) ||
         (quota.messages > 0 && usage.messages > quota.messages);
}

// Only mail that is really there may cause a bounce: a reservation can be a dead writer's.
Result<void> reserve(AccountHeader& header, const Usage& wanted) {
  if (wanted.messages == 0) return {};
  if (exceeds(header.used + wanted, header.quota))
    return fail(Errc::over_quota, header.name + " is over quota");
  if (exceeds(header.used + header.reserved + wanted, header.quota)) {
    return fail(Errc::no_space, "the rest of the quota of " + header.name + " is reserved");
  }
  header.reserved = header.reserved + wanted;
  return {};
}

Result<Intent> open_intent(Draft& draft, const IntentId& id) {
  std::optional<Intent> intent = TRY(draft.find<Intent>(key_of(id)));
  if (intent && !intent->revoked) return *std::move(intent);
  faults::probe<"mail.writer_finds_intent_revoked">();
  return fail(Errc::cancelled, "the write took so long that it was revoked");
}

}  // namespace

Account::Account(Context& context, const AccountId& id)
    : context_(&context),
      id_(id),
      object_(context.objects().open({Pool::index, id.hex(), "account"},
                                     {header_key, key_of(MailboxRef::inbox_of(id).id)})) {}

Result<void> Account::create(const std::string& name) {
  const MailboxEntry inbox{.id = MailboxRef::inbox_of(id_).id, .name = "INBOX"};
  return object_->update([&](Draft& draft) -> Result<void> {
    if (TRY(draft.find<AccountHeader>(header_key))) return {};
    draft.put(header_key, AccountHeader{.name = name});
    draft.put(key_of(inbox.id), inbox);
    draft.put_uncached(name_key(inbox.name), NameEntry{inbox.id});
    return {};
  });
}

Result<void> Account::set_quota(const Usage& quota) {
  return object_->update([&](Draft& draft) -> Result<void> {
    AccountHeader header = TRY(draft.get<AccountHeader>(header_key));
    header.quota = quota;
    draft.put(header_key, header);
    return {};
  });
}

Result<AccountHeader> Account::read_header() {
  return codec::decode<AccountHeader>(TRY(read({header_key}, {})).keys[header_key]);
}

Result<std::vector<MailboxEntry>> Account::list_mailboxes() {
  return decode_all<MailboxEntry>(TRY(read({}, {{.prefix = mailbox_prefix}})).pages.front());
}

Result<MailboxRef> Account::find_mailbox(std::string_view name) {
  const KeyValues found = TRY(read({name_key(name)}, {})).keys;
  if (found.empty()) return fail(Errc::not_found, "there is no such mailbox");
  const NameEntry entry = TRY(codec::decode<NameEntry>(found.begin()->second));
  return MailboxRef{id_, entry.id};
}

Result<std::vector<Intent>> Account::list_intents() {
  return decode_all<Intent>(TRY(read({}, {{.prefix = intent_prefix}})).pages.front());
}

// Intents are read first: one that is recorded in between then shows twice, and not never.
Result<Account::Changes> Account::changes_since(std::uint64_t position) {
  const std::vector<Intent> intents = TRY(list_intents());
  const ReadOp op{.object = object_->id(),
                  .keys = {header_key},
                  .scans = {{.prefix = log_prefix, .after = log_key(position)}}};
  ObjectView view = TRY(context_->store().read_one(op));
  const auto header = TRY(codec::decode<AccountHeader>(view.keys[header_key]));
  if (position + 1 < header.log_first || position >= header.log_next) {
    return fail(Errc::not_found, "the change log does not reach that position");
  }
  Changes changes{.more = view.pages.front().more};
  changes.entries = TRY(decode_all<LogEntry>(view.pages.front()));
  changes.position = position + changes.entries.size();
  for (const Intent& intent : intents) changes.entries.push_back({.mailbox = intent.mailbox});
  return changes;
}

Result<void> Account::announce(const Intent& intent, bool renewal, bool& check_intents) {
  const Limits& limits = context_->limits();
  return object_->update([&](Draft& draft) -> Result<void> {
    AccountHeader header = TRY(draft.get<AccountHeader>(header_key));
    if (renewal) {
      header.reserved = header.reserved - reserved_by(TRY(open_intent(draft, intent.id)));
      --header.intents;
    }
    check_intents = header.intents > 0 && abs(intent.renewed - header.intents_checked) > limits.grace / 4;
    if (check_intents) header.intents_checked = intent.renewed;
    if (++header.intents > limits.max_intents) return fail(Errc::busy, header.name + " has too many writers");
    TRY(reserve(header, reserved_by(intent)));
    draft.put(key_of(intent.id), intent);
    draft.put(header_key, header);
    return {};
  });
}

Result<void> Account::confirm(const IntentId& id) {
  return object_->update([&](Draft& draft) -> Result<void> {
    TRY(open_intent(draft, id));
    return {};
  });
}

Result<std::optional<Intent>> Account::revoke(const IntentId& id) {
  std::optional<Intent> intent;
  TRY(object_->update([&](Draft& draft) -> Result<void> {
    intent = TRY(draft.find<Intent>(key_of(id)));
    if (intent && !std::exchange(intent->revoked, true)) draft.put(key_of(id), *intent);
    return {};
  }));
  return intent;
}

Result<void> Account::record(const IntentId& id, const Outcome& outcome, Duration linger) {
  const auto change = [&](Draft& draft) -> Result<void> {
    const std::optional<Intent> intent = TRY(draft.find<Intent>(key_of(id)));
    if (!intent) return {};
    AccountHeader header = TRY(draft.get<AccountHeader>(header_key));
    draft.erase(key_of(id));
    --header.intents;
    header.reserved = header.reserved - reserved_by(*intent);

    MailboxEntry entry = TRY(draft.get<MailboxEntry>(key_of(intent->mailbox)));
    if (outcome.modseq > entry.usage_as_of) {
      header.used = header.used - entry.usage + outcome.usage;
      entry.usage = outcome.usage;
      entry.usage_as_of = outcome.modseq;
      draft.put(key_of(entry.id), entry);
    }

    if (!outcome.uids || !outcome.uids->empty()) {
      draft.put_uncached(log_key(header.log_next++), LogEntry{intent->mailbox, outcome.uids});
    }
    while (header.log_next - header.log_first > context_->limits().log_entries) {
      draft.erase(log_key(header.log_first++));
    }
    draft.put(header_key, header);
    return {};
  };
  return object_->update(change, linger);
}

Result<ObjectView> Account::read(std::vector<std::string> keys, std::vector<Scan> scans) {
  Result<ObjectView> view = coord::read_whole(
      context_->store(), {.object = object_->id(), .keys = std::move(keys), .scans = std::move(scans)});
  if (failed_with(view, Errc::not_found)) return fail(Errc::corrupt, "account " + id_.hex() + " is missing");
  return view;
}

}  // namespace restante::mail
