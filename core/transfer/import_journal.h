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
    static constexpr codec::Format format{"import ledger entry", 2};
    static auto fields(auto& self) {
      return std::tuple_cat(std::tie(self.origin, self.uid, self.source_uid, self.flags),
                            codec::since<2>(self.unsettled, self.carried, self.generation));
    }

    std::uint32_t origin = 0;  // ImportedFolder::origin.
    mail::Uid uid = 0;         // Here; 0 if it is not known to have one.
    mail::Uid source_uid = 0;  // There, if it had one.
    mail::Flags flags;         // There, at the time.
    // What it had there before. A run was about to bring the change from these, and may not have.
    std::vector<mail::Flags> unsettled;
    std::optional<mail::BlobId> carried;  // The message's lasting id, unless that is the key.
    std::uint64_t generation = 0;         // Of the head that gave out `uid`. set() fills it in.
  };

  using Visitor = std::function<Result<void>(const mail::BlobId&, const Entry&)>;

  ImportJournal(mail::Account& account, const mail::MailboxId& mailbox);

  // A head that has been rebuilt can give a UID out again. So the UID in an entry of another generation
  // counts only if its message carries the id that was noted. Returns the generation that the UIDs then hold
  // for. It comes before any set(), and without it all UIDs read as 0.
  Result<std::uint64_t> check_uids();
  // In the order of the keys' hex digits.
  Result<void> for_each(const Visitor& visit);
  // These two wait for write(), which is deferred.
  void set(const mail::BlobId& key, Entry entry);
  void erase(const mail::BlobId& key);
  Result<void> write();

 private:
  std::string name_of(const mail::BlobId& key) const;
  Result<void> for_each_stored(const Visitor& visit);
  Result<void> prove_earlier_uids();

  mail::Context& context_;
  mail::MailboxRef mailbox_;
  mail::FrontEndIndex index_;
  Kv::Changes changes_;
  std::optional<std::uint64_t> generation_;
  std::map<std::uint64_t, mail::UidSet> proven_;  // By earlier generation: those that still mean the same.
};

// For whoever finds that the head no longer has the generation of check_uids().
std::unexpected<Error> rebuilt_meanwhile();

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
