#include "core/search/consult.h"

#include "core/search/coverage.h"
#include "core/search/document.h"
#include "core/search/mail_schema.h"
#include "faults/faults.h"

namespace restante::search {
namespace {

Result<Held> find_held(Service& service, std::span<const Range> ranges, const index::Commit& commit) {
  const Preparation preparation =
      TRY(preparation_of(TRY(index::parse_schema(index::commit_name(commit.generation), commit.schema))));
  Held held;
  if (preparation.skips_signatures != service.options().preparation.skips_signatures) return held;
  Coverage coverage = TRY(Coverage::of(commit));
  for (const auto& [view, uids] : ranges) {
    const Coverage::Mailbox& covered = coverage.mailboxes[view->ref().id];
    if (!(uids - covered.uids_of(*view)).empty()) service.ask_for(Task::update, view->ref().account);
    mail::UidSet known = uids & covered.uids_of(*view);
    // The index has forgotten messages that the view still shows, and must not be taken to rule them out.
    if (covered.removals > view->header().removals) {
      faults::probe<"search.index_is_ahead_of_view">();
      known = known & TRY(mail::MailboxView::look_up_uids(service.context(), view->ref(), false));
    }
    held.add(view->ref().id, std::move(known), covered.loans);
  }
  return held;
}

}  // namespace

void Held::add(const mail::MailboxId& mailbox, mail::UidSet uids, const Loans& loans) {
  for (const auto& [lender, runs] : loans.by_lender()) {
    Borrowers& borrowers = by_lender_[lender.hex()];
    for (const auto& [first, run] : runs) {
      const mail::UidSet held = mail::UidSet::between(first, first + run.count - 1) & uids;
      for (const auto& [from, to] : held.ranges())
        borrowers.emplace(run.document + (from - first), Borrower{{mailbox, from}, to - from + 1});
      longest_run_ = std::max(longest_run_, run.count);
    }
  }
  if (!uids.empty()) by_hex_[mailbox.hex()] = {mailbox, std::move(uids)};
}

Result<void> Held::for_each_copy(index::Doc doc, const DocumentId& id, const Visitor& visit) const {
  const auto lender = by_lender_.find(id.mailbox);
  if (lender == by_lender_.end()) return {};
  const Borrowers& borrowers = lender->second;
  for (auto it = borrowers.lower_bound(id.uid - std::min(id.uid, longest_run_ - 1));
       it != borrowers.end() && it->first <= id.uid; ++it) {
    const auto& [first, count] = it->second;
    if (id.uid - it->first < count) TRY(visit(doc, {first.mailbox, first.uid + (id.uid - it->first)}));
  }
  return {};
}

mail::UidSet Held::in(const mail::MailboxId& mailbox) const {
  const auto found = by_hex_.find(mailbox.hex());
  return found == by_hex_.end() ? mail::UidSet() : found->second.second;
}

Result<void> Held::for_each_of(index::SegmentReader& segment, const index::Bitmap& docs,
                               const Visitor& visit) const {
  for (std::size_t count = 0; const index::Doc doc : docs.list()) {
    const DocumentId id = DocumentId::parse(TRY(segment.id_of(doc)));
    const auto found = by_hex_.find(id.mailbox);
    if (found != by_hex_.end() && found->second.second.contains(id.uid))
      TRY(visit(doc, {found->second.first, id.uid}));
    TRY(for_each_copy(doc, id, visit));
    if (++count % 1024 == 0) TRY(sleep_for(0s));
  }
  return {};
}

Result<Held> consult(Service& service, std::span<const Range> ranges, const Look& look) {
  if (!service.options().indexes || std::ranges::all_of(ranges, &mail::UidSet::empty, &Range::uids))
    return Held();
  const mail::AccountId& account = ranges.front().view->ref().account;
  index::ObjectStorage storage = service.storage_of(account);
  Held held;
  const Result<bool> has_index =
      read_newest(storage, service.cache(), [&](const index::Snapshot& snapshot) -> Result<void> {
        held = TRY(find_held(service, ranges, snapshot.commit()));
        return held.empty() ? Result<void>() : look(snapshot, held);
      });
  if (has_index == true) return held;
  if (failed_with(has_index, Errc::cancelled)) return std::unexpected(has_index.error());
  if (has_index) service.ask_for(Task::update, account);
  if (failed_with(has_index, Errc::corrupt)) service.ask_for(Task::mend, account);
  if (!has_index)
    service.context().ports().log.warn("index_unusable",
                                       {{"account", account.hex()}, {"error", has_index.error().message}});
  return Held();
}

Result<index::Bitmap> find_unread(index::SegmentReader& segment) { return segment.find(field::unread, {}); }

}  // namespace restante::search
