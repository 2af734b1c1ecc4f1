#include "core/transfer/import_journal.h"

namespace restante::transfer {
namespace {

// Its keys are MAILBOX D/KEY in hex, where D is the key's first digit. That spreads a large mailbox.
constexpr std::string_view digits = "0123456789abcdef";
constexpr std::size_t id_digits = 32;

}  // namespace

ImportJournal::ImportJournal(mail::Account& account, const mail::MailboxId& mailbox)
    : index_(account, transfer_index), mailbox_(mailbox.hex()) {}

Result<void> ImportJournal::for_each(
    const std::function<Result<void>(const mail::BlobId&, const Entry&)>& visit) {
  const auto visit_page = [&](const KeyValues& page) -> Result<void> {
    for (const auto& [name, bytes] : page) {
      const std::optional<mail::BlobId> key = mail::BlobId::from_hex(name.substr(name.find('/') + 1));
      const Result<Entry> entry = codec::decode<Entry>(bytes);
      TRY(tolerate(Errc::corrupt, entry));
      if (key && entry) TRY(visit(*key, *entry));
    }
    return {};
  };
  for (const char digit : digits) TRY(index_.for_each_page(mailbox_ + digit, visit_page));
  return {};
}

void ImportJournal::set(const mail::BlobId& key, const Entry& entry) {
  changes_[name_of(key)] = codec::encode(entry);
}

void ImportJournal::erase(const mail::BlobId& key) { changes_[name_of(key)] = std::nullopt; }

Result<void> ImportJournal::write() {
  return changes_.empty() ? Result<void>() : index_.write(std::exchange(changes_, {}));
}

std::string ImportJournal::name_of(const mail::BlobId& key) const {
  const std::string hex = key.hex();
  return mailbox_ + hex.front() + '/' + hex;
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
