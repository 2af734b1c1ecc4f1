#pragma once

#include "core/mail/account/front_end_index.h"
#include "core/mail/mailbox/flags.h"
#include "core/mail/object_owner.h"

namespace restante::transfer {

// What imports have brought into one mailbox, by key, so that the next can tell the source's changes from the
// user's. An entry is written after its message is durable. Losing one costs no mail: the next import takes
// the source's flags, and brings the message again if the user has removed it.
class ImportJournal {
 public:
  struct Entry {
    static constexpr codec::Format format{"import ledger entry", 1};
    static auto fields(auto& self) { return std::tie(self.origin, self.uid, self.source_uid, self.flags); }
    bool operator==(const Entry&) const = default;

    std::uint32_t origin = 0;  // A checksum of the source folder's place.
    mail::Uid uid = 0;         // Here.
    mail::Uid source_uid = 0;  // There, if it had one.
    mail::Flags flags;         // There, at the time.
  };

  ImportJournal(mail::Account& account, const mail::MailboxId& mailbox);

  // In the order of the keys' hex digits.
  Result<void> for_each(const std::function<Result<void>(const mail::BlobId&, const Entry&)>& visit);
  // These two wait for write(), which is deferred.
  void set(const mail::BlobId& key, const Entry& entry);
  void erase(const mail::BlobId& key);
  Result<void> write();

 private:
  std::string name_of(const mail::BlobId& key) const;

  mail::FrontEndIndex index_;
  std::string mailbox_;
  Kv::Changes changes_;
};

inline constexpr const char* transfer_index = "imports";  // A FrontEndIndex: the journals, and bookmarks.
inline constexpr char bookmark_sign = '~';                // Begins the keys of the latter.

class JournalOwner final : public mail::ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(mail::Account& account) override;
  Result<void> check(mail::Account& account) override;
  Result<void> mend(mail::Account& account) override;
  Result<void> tidy(mail::Account& account) override;
};

}  // namespace restante::transfer
