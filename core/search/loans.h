#pragma once

#include <map>

#include "core/mail/ids.h"
#include "core/mail/uid_set.h"

namespace restante::search {

// The documents that one mailbox's copies have borrowed from their originals, so that they need none of their
// own. A document stays in the index for as long as it is lent.
class Loans {
 public:
  // Copies with neighbouring UIDs, whose documents have such UIDs too.
  struct Run {
    static constexpr std::uint32_t longest = 1024;
    static auto fields(auto& self) { return std::tie(self.document, self.count); }

    mail::Uid document = 0;
    std::uint32_t count = 0;
  };
  using Runs = std::map<mail::Uid, Run>;  // By the first copy.

  struct Document {
    mail::MailboxId mailbox;
    mail::Uid uid = 0;
  };

  static auto fields(auto& self) { return std::tie(self.by_lender_); }

  const std::map<mail::MailboxId, Runs>& by_lender() const { return by_lender_; }
  std::size_t runs() const;
  std::optional<Document> find(mail::Uid copy) const;
  mail::UidSet copies(std::uint32_t longest_run = Run::longest) const;
  mail::UidSet copies_from(const mail::MailboxId& lender) const;
  mail::UidSet documents_of(const mail::MailboxId& lender) const;

  void add(mail::Uid copy, const Document& document);  // Requires that it has none.
  // Returns the lenders that have got documents back.
  std::vector<mail::MailboxId> end(const mail::UidSet& copies);

 private:
  std::map<mail::MailboxId, Runs> by_lender_;
};

}  // namespace restante::search
