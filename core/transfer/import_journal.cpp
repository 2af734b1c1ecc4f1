#include "core/transfer/import_journal.h"

#include "core/mail/mailbox/mailbox.h"
#include "core/transfer/sorter.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

// Its keys are MAILBOX D/KEY in hex, where D is the key's first digit. That spreads a large mailbox.
constexpr std::string_view digits = "0123456789abcdef";
constexpr std::size_t id_digits = 32;
constexpr std::size_t proven_at_once = 2048;

// What an entry says of a UID.
struct UidClaim {
  static auto fields(auto& self) { return std::tie(self.uid, self.generation, self.id); }

  mail::Uid uid = 0;
  std::uint64_t generation = 0;
  mail::BlobId id;
};

}  // namespace

ImportJournal::ImportJournal(mail::Account& account, const mail::MailboxId& mailbox)
    : context_(account.context()), mailbox_{account.id(), mailbox}, index_(account, transfer_index) {}

Result<std::uint64_t> ImportJournal::check_uids() {
  const std::uint64_t generation = TRY(mail::Mailbox(context_, mailbox_).read_header()).generation;
  generation_ = generation;
  if (generation != 0) TRY(prove_earlier_uids());
  return generation;
}

Result<void> ImportJournal::prove_earlier_uids() {
  Sorter<UidClaim> claims(Scratch::of(context_), ordered_by(&UidClaim::uid));
  TRY(for_each_stored([&](const mail::BlobId& key, const Entry& entry) -> Result<void> {
    if (entry.uid == 0 || entry.generation == generation_) return {};
    return claims.push({entry.uid, entry.generation, entry.carried.value_or(key)});
  }));
  mail::MailboxView view = TRY(mail::MailboxView::open(context_, mailbox_));
  const Spool<UidClaim> rising = TRY(std::move(claims).finish());
  return rising.in_windows(proven_at_once, [&](std::span<const UidClaim> window) -> Result<void> {
    mail::UidSet uids;
    for (const UidClaim& it : window) uids.append(it.uid);
    std::set<std::pair<mail::Uid, mail::BlobId>> present;
    for (const mail::Message& it : TRY(read_entries(view, uids & view.uids())).messages)
      present.emplace(it.uid, it.lasting_id());
    for (const UidClaim& it : window) {
      if (present.contains({it.uid, it.id})) proven_[it.generation].append(it.uid);
    }
    return {};
  });
}

Result<void> ImportJournal::for_each(const Visitor& visit) {
  return for_each_stored([&](const mail::BlobId& key, const Entry& entry) {
    if (entry.generation == generation_ || proven_[entry.generation].contains(entry.uid))
      return visit(key, entry);
    Entry without_uid = entry;
    without_uid.uid = 0;
    return visit(key, without_uid);
  });
}

Result<void> ImportJournal::for_each_stored(const Visitor& visit) {
  const auto visit_page = [&](const KeyValues& page) -> Result<void> {
    for (const auto& [name, bytes] : page) {
      const std::optional<mail::BlobId> key = mail::BlobId::from_hex(name.substr(name.find('/') + 1));
      const Result<Entry> entry = codec::decode<Entry>(bytes);
      TRY(tolerate(Errc::corrupt, entry));
      if (key && entry) TRY(visit(*key, *entry));
    }
    return {};
  };
  for (const char digit : digits) TRY(index_.for_each_page(mailbox_.id.hex() + digit, visit_page));
  return {};
}

void ImportJournal::set(const mail::BlobId& key, Entry entry) {
  INVARIANT(generation_.has_value());
  entry.generation = *generation_;
  changes_[name_of(key)] = codec::encode(entry);
}

void ImportJournal::erase(const mail::BlobId& key) { changes_[name_of(key)] = std::nullopt; }

Result<void> ImportJournal::write() {
  return changes_.empty() ? Result<void>() : index_.write(std::exchange(changes_, {}));
}

std::string ImportJournal::name_of(const mail::BlobId& key) const {
  const std::string hex = key.hex();
  return mailbox_.id.hex() + hex.front() + '/' + hex;
}

std::unexpected<Error> rebuilt_meanwhile() {
  return fail(Errc::busy, "the mailbox has got a new UIDVALIDITY meanwhile; run it again");
}

Result<std::vector<ObjectId>> JournalOwner::objects_of(mail::Account& account) {
  return mail::FrontEndIndex(account, transfer_index).objects();
}

Result<void> JournalOwner::check(mail::Account& account) {
  return mail::FrontEndIndex(account, transfer_index).check(false);
}

Result<void> JournalOwner::mend(mail::Account& account) {
  return tolerate(Errc::corrupt, mail::FrontEndIndex(account, transfer_index).check(true));
}

Result<void> JournalOwner::tidy(mail::Account& account) {
  mail::FrontEndIndex index(account, transfer_index);
  std::map<mail::MailboxId, bool> is_active;
  return index.for_each_page([&](const KeyValues& page) -> Result<void> {
    Kv::Changes stale;
    for (const auto& [name, bytes] : page) {
      if (name.starts_with(bookmark_sign)) continue;
      const auto mailbox = mail::MailboxId::from_hex(name.substr(0, id_digits)).value_or(mail::MailboxId());
      if (!is_active.contains(mailbox)) is_active[mailbox] = TRY(account.is_active(mailbox));
      if (!is_active.at(mailbox)) stale[name] = std::nullopt;
    }
    return stale.empty() ? Result<void>() : index.write(stale);
  });
}

}  // namespace restante::transfer
