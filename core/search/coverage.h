#pragma once

#include "core/index/commit.h"
#include "core/mail/changes/change_log.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/search/loans.h"

namespace restante::search {

// Which messages an index holds. A mailbox is indexed in the order of its UIDs, and no UID ever appears below
// another, so one number says it. It is in the commit, so a search needs neither the change log nor any
// segment to know what is left to read.
struct Coverage {
  struct Mailbox {
    static auto fields(auto& self) {
      return std::tuple_cat(std::tie(self.end, self.documents, self.removals),
                            codec::since<2>(self.generation, self.loans));
    }
    // In a head that has been rebuilt, UIDs can have come back.
    mail::UidSet uids_of(const mail::MailboxView& view) const {
      return view.header().generation == generation ? mail::UidSet::between(1, end - 1) : mail::UidSet();
    }

    mail::Uid end = 1;             // Every message below it is held, unless it has been expunged.
    std::uint64_t documents = 0;   // If as many messages exist, none has been.
    std::uint64_t removals = 0;    // The mailbox's count of them, as far as the index has followed.
    std::uint64_t generation = 0;  // Of its head.
    Loans loans;                   // Also of copies from `end` on.
  };

  // As a mailbox's `documents`: some of them may be of no use any more.
  static constexpr std::uint64_t to_be_counted = UINT64_MAX;

  static constexpr codec::Format format{"index coverage", 2};
  static constexpr const char* user_data_key = "mailboxes";
  static auto fields(auto& self) { return std::tie(self.mailboxes); }
  static Result<Coverage> of(const index::Commit& commit);
  std::string text() const;

  // Lends the copies of this entry the documents of their originals, where the index is sure to have those.
  void lend(const mail::LogEntry& entry);
  void end_loans(const mail::MailboxId& borrower, const mail::UidSet& copies);
  mail::UidSet lent_by(const mail::MailboxId& lender) const;
  std::size_t lent_runs() const;

  std::map<mail::MailboxId, Mailbox> mailboxes;
};

// A commit's applied position: the index has followed every change up to here.
struct Applied {
  static constexpr codec::Format format{"index position", 1};
  static auto fields(auto& self) { return std::tie(self.log); }
  static Result<Applied> of(const index::Commit& commit);

  mail::LogPosition log;
};

}  // namespace restante::search
