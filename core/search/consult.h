#pragma once

#include "core/index/snapshot.h"
#include "core/mail/changes/locator.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/search/document.h"
#include "core/search/loans.h"
#include "core/search/service.h"

namespace restante::search {

// Messages to be searched. The ranges of one search are of one account.
struct Range {
  mail::MailboxView* view = nullptr;
  mail::UidSet uids;
};

// Those of them that the index can speak for.
class Held {
 public:
  void add(const mail::MailboxId& mailbox, mail::UidSet uids, const Loans& loans);
  bool empty() const { return by_hex_.empty(); }
  mail::UidSet in(const mail::MailboxId& mailbox) const;

  // Visits each message that one of these documents stands for. No deleted document is held, so a search
  // reads no bitmap of them.
  using Visitor = std::function<Result<void>(index::Doc, const mail::Location&)>;
  Result<void> for_each_of(index::SegmentReader& segment, const index::Bitmap& docs,
                           const Visitor& visit) const;

 private:
  struct Borrower {
    mail::Location first;
    std::uint32_t count = 0;
  };
  using Borrowers = std::multimap<mail::Uid, Borrower>;  // By their first document.

  Result<void> for_each_copy(index::Doc doc, const DocumentId& id, const Visitor& visit) const;

  std::map<std::string, std::pair<mail::MailboxId, mail::UidSet>, std::less<>> by_hex_;
  std::map<std::string, Borrowers, std::less<>> by_lender_;
  std::uint32_t longest_run_ = 1;
};

// Runs `look`, perhaps more than once, and returns what it was last given. Nothing is held if the index is
// missing, damaged, out of reach or made with another text preparation: that makes a search slow, and never
// fails it.
using Look = std::function<Result<void>(const index::Snapshot&, const Held&)>;
Result<Held> consult(Service& service, std::span<const Range> ranges, const Look& look);

// The documents whose messages the index knows only in part.
Result<index::Bitmap> find_unread(index::SegmentReader& segment);

}  // namespace restante::search
