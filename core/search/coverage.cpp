#include "core/search/coverage.h"

#include "faults/faults.h"

namespace restante::search {

Result<Coverage> Coverage::of(const index::Commit& commit) {
  const auto found = commit.user_data.find(user_data_key);
  if (found == commit.user_data.end()) return Coverage();
  std::string bytes(found->second.size() / 2, '\0');
  return codec::decode<Coverage>(codec::from_hex(found->second, bytes) ? bytes : std::string());
}

std::string Coverage::text() const { return codec::to_hex(codec::encode(*this)); }

// An entry can be read twice, and after the index has seen the copies by itself.
void Coverage::lend(const mail::LogEntry& entry) {
  if (!entry.originals || !entry.uids || entry.uids->size() != entry.originals->uids.size()) return;
  const mail::Originals& originals = *entry.originals;
  const auto found = mailboxes.find(originals.mailbox);
  if (found == mailboxes.end()) return;
  const Mailbox& source = found->second;
  Mailbox& target =
      mailboxes.try_emplace(entry.mailbox, Mailbox{.generation = originals.target_generation}).first->second;
  if (source.generation != originals.generation || target.generation != originals.target_generation) return;
  const std::vector<mail::Uid> copies = entry.uids->list();
  for (auto next = copies.begin(); const mail::Uid original : originals.uids.list()) {
    const mail::Uid copy = *next++;
    if (copy < target.end || target.loans.find(copy)) continue;
    std::optional<Loans::Document> document = source.loans.find(original);
    // Only a later removal can have taken its own.
    if (!document && original < source.end && source.removals <= originals.removals)
      document = {originals.mailbox, original};
    if (!document) continue;
    faults::probe<"search.copy_borrows_document">();
    target.loans.add(copy, *document);
  }
}

void Coverage::end_loans(const mail::MailboxId& borrower, const mail::UidSet& copies) {
  for (const mail::MailboxId& lender : mailboxes[borrower].loans.end(copies))
    mailboxes[lender].documents = to_be_counted;
}

mail::UidSet Coverage::lent_by(const mail::MailboxId& lender) const {
  mail::UidSet documents;
  for (const auto& [id, mailbox] : mailboxes) {
    if (mailbox.loans.by_lender().contains(lender))
      documents = documents | mailbox.loans.documents_of(lender);
  }
  return documents;
}

std::size_t Coverage::lent_runs() const {
  std::size_t runs = 0;
  for (const auto& [id, mailbox] : mailboxes) runs += mailbox.loans.runs();
  return runs;
}

Result<Applied> Applied::of(const index::Commit& commit) {
  return commit.position.empty() ? Applied() : codec::decode<Applied>(commit.position);
}

}  // namespace restante::search
