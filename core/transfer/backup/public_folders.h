#pragma once

#include "core/transfer/matching.h"

namespace restante::transfer {

// What has become of the public folders of a snapshot, for the \Seen marks of the other accounts.
class PublicFolders {
 public:
  explicit PublicFolders(const Scratch& scratch) : uids_(scratch) {}

  Result<void> add(const mail::MailboxId& then, const mail::MailboxId& now, const Match& match);
  // Both take what the snapshot has, and answer with what the store has.
  std::optional<mail::MailboxId> id_of(const mail::MailboxId& folder) const;
  Result<mail::UidSet> uids_of(const mail::MailboxId& folder, const mail::UidSet& uids) const;

 private:
  using NowAndThen = std::pair<mail::Uid, mail::Uid>;

  struct Remade {
    mail::MailboxId id;
    std::uint64_t first = 0;  // In `uids_`.
    std::uint64_t end = 0;
  };

  std::map<mail::MailboxId, Remade> folders_;
  Spool<NowAndThen> uids_;  // One for all, since each spool keeps a file open.
};

}  // namespace restante::transfer
