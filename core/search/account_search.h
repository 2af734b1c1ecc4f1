#pragma once

#include "core/mail/account/account.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "core/search/service.h"

namespace restante::search {

struct Found {
  std::string mailbox;
  mail::Uid uid = 0;
  float score = 0;
  wire::DateTime received;
  std::string from;  // Decoded, as is the subject.
  std::string subject;
};

// A search by words in all text of all the account's mailboxes: the `limit` best, the best first.
// Errc::invalid unless `text`, which is UTF-8, has a word.
Result<std::vector<Found>> search_account(Service& service, mail::Account& account, std::string_view text,
                                          std::size_t limit);

}  // namespace restante::search
