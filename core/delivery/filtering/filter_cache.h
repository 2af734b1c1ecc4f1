#pragma once

#include "core/access/catalog.h"
#include "core/coord/lru.h"
#include "core/sieve/filter.h"

namespace restante::delivery {

// What deliveries have read of one account so far. No part is older than the header that it was made for, so
// all are current for as long as that is.
struct AccountFilters {
  bool is_for(const mail::AccountHeader& header) const {
    return epoch == header.log_epoch && filing == header.filing;
  }

  struct Mailbox {
    mail::MailboxId id;
    std::set<std::string> uses;
  };

  std::uint64_t epoch = 0;
  std::uint64_t filing = 0;
  std::string active_script;
  std::map<std::string, sieve::Link> scripts;  // Null for a name that none has.
  std::optional<std::map<std::string, Mailbox>> mailboxes;
  std::optional<std::map<mail::MailboxId, mail::MailboxId>> origins;  // Restored mailboxes, by MAILBOXID.
  std::size_t bytes = 256;
};

// Of one loop.
class FilterCache : Pinned {
 public:
  std::shared_ptr<AccountFilters> find(const mail::AccountId& account, const mail::AccountHeader& header);
  void recount(const mail::AccountId& account);  // After its entry may have grown.

 private:
  struct Entry {
    std::shared_ptr<AccountFilters> filters;
    std::size_t counted = 0;
  };

  coord::Lru<mail::AccountId, Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace restante::delivery
