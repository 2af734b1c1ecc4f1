#include "core/mail/mailbox/mailbox_view.h"

#include "core/coord/whole_read.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/shards.h"
#include "core/mail/mailbox/tail.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

namespace key = mailbox_key;

Result<UidSet> existing_uids(const MailboxRef& ref, const MailboxHeader& header, const KeyValues& gaps) {
  UidSet uids;
  for (const auto& [number, shard] : header.shards) {
    UidSet in_shard = header.uids_given_out_in(number);
    if (const auto found = gaps.find(key::numbered(key::gaps, number)); found != gaps.end()) {
      in_shard = in_shard - TRY(codec::decode<Gaps>(found->second)).uids;
    }
    if (in_shard.size() != shard.counts.usage.messages)
      return damaged_head(ref, "counts other messages than it has");
    for (const auto& [first, last] : in_shard.ranges()) uids.append(first, last);
  }
  return uids;
}

UidSet given_out_in(const MailboxHeader& header,
                    const std::function<bool(const MailboxHeader::Shard&)>& wanted) {
  UidSet uids;
  for (const auto& [number, shard] : header.shards) {
    const UidSet::Range range = header.uids_given_out_in(number).ranges().front();
    if (wanted(shard)) uids.append(range.first, range.second);
  }
  return uids;
}

}  // namespace

Result<MailboxView> MailboxView::open(Context& context, const MailboxRef& ref) {
  MailboxView view(context, ref, false);
  TRY(view.load(true));
  return view;
}

Result<MailboxView> MailboxView::open_remains(Context& context, const MailboxRef& ref) {
  MailboxView view(context, ref, true);
  TRY(view.load(true));
  return view;
}

Result<UidSet> MailboxView::look_up_uids(Context& context, const MailboxRef& ref, bool only_deleted) {
  const ReadOp op{.object = head_object(ref), .keys = {key::header}, .scans = {{.prefix = key::gaps}}};
  const ObjectView view = TRY(unless_lost(context, ref, coord::read_whole(context.store(), op)));
  MailboxHeader header = TRY(unless_retired(unless_lost(context, ref, header_in(view))));
  std::erase_if(header.shards, [&](const auto& it) { return only_deleted && it.second.counts.deleted == 0; });
  return existing_uids(ref, header, view.pages.front().entries);
}

Result<void> MailboxView::refresh_expecting(ModSeq modseq) {
  Result<MailboxHeader> header = Mailbox(*context_, ref_).read_header();
  if (!header || header->modseq != modseq || header->generation != header_.generation ||
      header->gaps_changed != header_.gaps_changed)
    return refresh();
  uids_.append(header_.uid_next, header->uid_next - 1);
  header_ = *std::move(header);
  tail_.reset();
  return {};
}

// The gaps grow with the mailbox and seldom change, so a refresh first tries without them.
Result<void> MailboxView::load(bool with_gaps) {
  std::vector<Scan> scans;
  if (remains_) scans.push_back({.prefix = key::removals});
  if (with_gaps) scans.push_back({.prefix = key::gaps});
  Result<HeadRead> read = read_head(*context_, ref_, std::move(scans), Durability::settled);
  HeadRead head = TRY(remains_ ? std::move(read) : unless_lost(*context_, ref_, std::move(read)));
  MailboxHeader& header = head.header;
  if (header.retired && !remains_) return no_such_mailbox();
  // A head that has been rebuilt is another mailbox to those who knew the old one.
  if (!with_gaps && header.generation != header_.generation) return no_such_mailbox();
  if (!with_gaps) TRY(check_not_put_back(ref_, header, header_.modseq));
  if (!with_gaps && header.gaps_changed != header_.gaps_changed) return load(true);

  if (remains_) removals_ = TRY(removals_in(ref_, header, head.pages.front()));
  if (with_gaps) uids_ = TRY(existing_uids(ref_, header, head.pages.back().entries));
  if (!with_gaps) uids_.append(header_.uid_next, header.uid_next - 1);
  header_ = std::move(header);
  tail_ = context_->last_tail(ref_).lock();
  if (!tail_ || *tail_ != head.tail)
    context_->last_tail(ref_) = tail_ = std::make_shared<const Messages>(std::move(head.tail));
  return {};
}

Result<Messages> MailboxView::read(const UidSet& wanted) {
  const UidSet existing = wanted & uids_;
  if (!tail_) {
    MailboxView fresh = *this;
    TRY(fresh.refresh());
    return fresh.read(existing);
  }
  Messages found;
  for (const auto& [first, last] : existing.ranges())
    found.insert(tail_->lower_bound(first), tail_->upper_bound(last));
  TRY(read_from_shards(context_->store(), ref_, header_, existing, Durability::settled, found));
  if (header_.has_range_edits()) {
    for (auto& [uid, message] : found) header_.apply_range_edits(message);
  }
  // The shards of a retired mailbox go only after all their messages have been released.
  if (found.size() == existing.size() || header_.retired) return found;

  faults::probe<"mail.reader_misses_expunged_entry">();
  const UidSet lost = (existing - UidSet::keys_of(found)) & TRY(open(*context_, ref_)).uids();
  if (!lost.empty()) return missing_entry(ref_, header_, lost);
  return found;
}

Result<void> MailboxView::visit(const UidSet& wanted, const Visitor& visitor) {
  for (const UidSet& part : (wanted & uids_).split(context_->limits().batch_messages)) {
    Messages batch = TRY(read(part));
    TRY(visitor(batch));
  }
  return {};
}

UidSet MailboxView::maybe_changed_since(ModSeq modseq) const {
  if (modseq < header_.folded || !tail_)
    return uids_ & given_out_in(header_, [&](const auto& shard) { return shard.modseq > modseq; });
  UidSet changed;
  for (const auto& [uid, message] : *tail_) {
    if (message.modseq > modseq) changed.append(uid);
  }
  return changed | (uids_ & given_out_in(header_, [&](const auto& shard) {
                      return !shard.edits.empty() && shard.edits.back().modseq > modseq;
                    }));
}

UidSet MailboxView::in_shards(const std::function<bool(const MailboxCounts&)>& wanted) const {
  return uids_ & given_out_in(header_, [&](const auto& shard) { return wanted(shard.counts); });
}

Result<UidSet> MailboxView::vanished_since(ModSeq modseq) {
  if (modseq >= header_.gaps_changed) return UidSet();
  UidSet ever = UidSet::between(1, header_.uid_next - 1) - uids_;
  const ReadOp op{.object = head_object(ref_), .keys = {key::header}, .scans = {{.prefix = key::vanished}}};
  const ObjectView head = TRY(unless_lost(*context_, ref_, coord::read_whole(context_->store(), op)));
  const MailboxHeader now = TRY(unless_lost(*context_, ref_, header_in(head)));
  const KeyValues& log = head.pages.front().entries;
  const Result<std::vector<Vanished>> decoded = codec::decode_all<Vanished>(log);
  if (failed_with(decoded, Errc::corrupt) || log.size() != now.removals - now.forgotten) return ever;
  const std::vector<Vanished> entries = TRY(decoded);
  const bool is_whole = log.contains(key::numbered(key::vanished, 0));
  if (!is_whole && (entries.empty() || entries.front().modseq > modseq)) return ever;
  UidSet vanished;
  for (const Vanished& entry : entries) {
    if (entry.modseq > modseq) vanished = vanished | entry.uids;
  }
  return vanished & ever;
}

}  // namespace restante::mail
