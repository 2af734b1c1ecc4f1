#include "core/mail/removed/handover.h"

#include <algorithm>
#include <span>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/removed/recovery_area.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr std::size_t handed_at_once = 1024;
constexpr std::size_t heads_at_once = 16;
constexpr int max_folds = 16;
constexpr Duration page_span = 1h;  // A page expires as a whole, so its oldest mail stays that much longer.
constexpr ModSeq at_deletion = UINT64_MAX;

// Of the last message that has been handed over.
struct Cursor {
  static constexpr codec::Format format{"handover cursor", 1};
  static auto fields(auto& self) { return std::tie(self.modseq, self.uid); }
  auto operator<=>(const Cursor&) const = default;

  ModSeq modseq = 0;
  Uid uid = 0;
};

Result<bool> has_head(Account& account, const MailboxId& mailbox) {
  const Result<ObjectView> head =
      account.context().store().read_one({.object = head_object({account.id(), mailbox}),
                                          .keys = {mailbox_key::header},
                                          .durability = Durability::deferred});
  TRY(tolerate(Errc::not_found, head));
  return head && !head->keys.empty();
}

Result<void> append_to_area(AreaEdit& edit, RemovedMail removed) {
  const Worth worth = worth_of(removed.keeping.cause);
  std::optional<PageSummary> last;
  if (edit.header.last_pages.contains(worth)) last = TRY(edit.find_summary(edit.header.last_pages.at(worth)));
  if (last && (last->record_bytes >= edit.account.context().limits().removed_page_bytes ||
               abs(removed.time - last->oldest) >= page_span))
    last.reset();

  if (!edit.header.queued || removed.time < edit.header.queued->first) TRY(edit.enqueue(removed.time));
  RemovedPage page = last ? TRY(edit.get_page(last->number)) : RemovedPage();
  page.removals.push_back(std::move(removed));
  const std::uint64_t number = edit.header.last_pages[worth] = last ? last->number : edit.header.next_page++;
  edit.replace_page(number, last, page);
  return {};
}

// `removed` has no messages yet. With none to come, it is that of a deleted mailbox's settings.
Result<void> hand_over_part(Account& account, ModSeq modseq, const RemovedMail& removed,
                            std::span<const Message> messages) {
  const std::string key = area_key::of_cursor(removed.mailbox);
  const Cursor end{modseq, messages.empty() ? UINT32_MAX : messages.back().uid};
  AreaHeader after;
  TRY(edit_area(account, [&](AreaEdit& edit) -> Result<void> {
    after = edit.header;
    const std::optional<Cursor> cursor = TRY(edit.draft.find<Cursor>(key));
    if (cursor ? *cursor >= end : !TRY(has_head(account, removed.mailbox))) {
      faults::probe<"undo.handover_is_repeated">();
      return {};
    }
    RemovedMail part = removed;
    std::ranges::copy_if(messages, std::back_inserter(part.messages),
                         [&](const Message& it) { return Cursor{modseq, it.uid} > cursor; });
    edit.draft.put(key, end);
    TRY(append_to_area(edit, std::move(part)));
    after = edit.header;
    return {};
  }));
  return keep_within_bounds(account, after);
}

Result<void> hand_over(Account& account, ModSeq modseq, const RemovedMail& removed,
                       std::span<const Message> messages) {
  const FreeingSpace freeing;
  const std::size_t most = std::min<std::size_t>(handed_at_once, account.context().limits().batch_messages);
  Result<void> handed;
  for (std::size_t done = 0; handed && done < std::max(messages.size(), 1UZ); done += most)
    handed = hand_over_part(account, modseq, removed,
                            messages.subspan(done, std::min(most, messages.size() - done)));
  if (!failed_with(handed, Errc::no_account) && !(handed && TRY(account.recall_header()).closed))
    return handed;

  // A purge keeps nothing.
  std::vector<Holding> holdings;
  for (const Message& message : messages) holdings.push_back(message.holding());
  return release_holders(account.context(), account.id(), holdings);
}

RemovedMail deletion_of(const MailboxEntry& entry) {
  return {.mailbox = entry.id,
          .name = entry.name,
          .time = entry.since,
          .keeping = {Keeping::Cause::deletion, entry.deleter.value_or(Actor())},
          .readers = readers_in(entry.acl)};
}

}  // namespace

Result<void> provide_area(Account& account) {
  if (account.context().limits().undo_time == 0s || TRY(account.recall_header()).has_recovery_area) return {};
  return tolerate(Errc::no_space, create_area(account));
}

Result<void> prepare_for_removal(Account& account) {
  TRY(provide_area(account));
  if (!TRY(account.recall_header()).is_held) return {};
  const AreaHeader area = TRY(read_area_header(account));
  if (!area.is_held || area.record_bytes < account.context().limits().removed_record_bytes) return {};
  return fail(Errc::no_space, "the recovery area is full, and under a legal hold nothing may leave it");
}

bool keeps_removed_mail(const Context& context, const AccountHeader& header) {
  return header.has_recovery_area && (header.is_held || context.limits().undo_time > 0s);
}

Result<std::optional<Keeping>> keeping_for(Account& account, Keeping::Cause cause, const Actor& actor) {
  if (!keeps_removed_mail(account.context(), TRY(account.recall_header()))) return std::nullopt;
  return Keeping{cause, actor == Actor() ? account.context().actor() : actor};
}

Result<void> carry_out(Context& context, const MailboxRef& ref, const Removal& removal) {
  if (removal.kept.empty()) return release_holders(context, ref.account, removal.holdings);
  Account account(context, ref.account);
  const std::string key = account_key::of(ref.id);
  const MailboxEntry entry = codec::decode<MailboxEntry>(TRY(account.read({key})).keys[key])
                                 .value_or(MailboxEntry{.name = inbox_name});
  RemovedMail removed{
      .mailbox = ref.id, .name = entry.name, .time = removal.time, .keeping = removal.keeping};
  // A discarded message has never been in the mailbox. For the rest, a grant waits for this step.
  if (removal.keeping.cause != Keeping::Cause::discard) removed.readers = readers_in(entry.acl);
  return hand_over(account, removal.modseq, removed, removal.kept);
}

Result<void> finish_removals(Account& account, const MailboxEntry& entry) {
  if (entry.state == MailboxEntry::State::creating) return {};
  Mailbox mailbox(account.context(), {account.id(), entry.id});
  std::optional<std::uint64_t> removals;
  for (int round = 0; round < max_folds; ++round) {
    const Result<MailboxHeader> header =
        entry.state == MailboxEntry::State::active ? mailbox.read_header() : no_such_mailbox();
    if (failed_with(header, Errc::not_found)) return resolve_mailbox(account, entry.id);
    if (TRY(header).released >= removals.emplace(removals.value_or(header->removals))) return {};
    const Result<void> folded = mailbox.fold();
    TRY(tolerate(Errc::no_space, folded));
    if (!folded) {
      // A full Ceph pool takes no new shard, but the removals need none.
      const MailboxView view = TRY(MailboxView::open_remains(account.context(), mailbox.ref()));
      for (const Removal& removal : view.removals())
        TRY(carry_out(account.context(), mailbox.ref(), removal));
      return {};
    }
  }
  return fail(Errc::busy, "an expunge does not come to its end");
}

Result<void> finish_removals(Account& account) {
  const std::vector<MailboxEntry> entries = TRY(account.read_state()).mailboxes;
  return for_each_index(entries.size(), heads_at_once,
                        [&](std::size_t i) { return finish_removals(account, entries[i]); });
}

Result<void> hand_over_deleted(Account& account, const MailboxEntry& entry, const Messages& messages) {
  std::vector<Message> in_order;
  in_order.reserve(messages.size());
  for (const auto& [uid, message] : messages) in_order.push_back(message);
  return in_order.empty() ? Result<void>() : hand_over(account, at_deletion, deletion_of(entry), in_order);
}

Result<void> hand_over_settings(Account& account, const MailboxEntry& entry) {
  RemovedMail removed = deletion_of(entry);
  RemovedFolder& folder = removed.folder.emplace(entry.acl, entry.uses, entry.counts, entry.was_subscribed);
  if (entry.annotated > 0) {
    auto annotations = list_annotations(account, entry.id);
    TRY(tolerate(Errc::corrupt, annotations));
    if (annotations) folder.annotations = *std::move(annotations);
  }
  return hand_over(account, at_deletion, removed, {});
}

Result<void> forget_handovers(Account& account, const MailboxId& mailbox) {
  if (!TRY(account.read_header()).has_recovery_area) return {};
  return tolerate(Errc::no_account, edit_area(account, [&](AreaEdit& edit) -> Result<void> {
                    if (TRY(edit.draft.find<Cursor>(area_key::of_cursor(mailbox))))
                      edit.draft.erase(area_key::of_cursor(mailbox));
                    return {};
                  }));
}

// In the order in which mail travels, so that it cannot slip past.
Result<std::vector<Message>> find_kept(Account& account, const Intent& intent) {
  std::set<std::pair<BlobId, Holder>> sought;
  for (const Holding& holding : intent.holdings) sought.insert(holding.key());
  std::vector<Message> kept;
  const auto look_at = [&](const Message& message) {
    if (sought.erase(message.holding().key()) > 0) kept.push_back(message);
  };

  const bool is_discard = intent.event && intent.event->kind == HistoryEvent::Kind::discard;
  Result<MailboxView> view = MailboxView::open_remains(account.context(), {account.id(), intent.mailbox});
  TRY(tolerate(Errc::not_found, view));
  if (view && view->header().retired) {
    TRY(view->visit(UidSet::from(intent.uid_floor), [&](const Messages& batch) -> Result<void> {
      for (const auto& [uid, message] : batch) look_at(message);
      return {};
    }));
  } else if (view && !is_discard &&
             (UidSet::between(intent.uid_floor, view->header().uid_next - 1) - view->uids()).empty()) {
    return kept;
  }
  for (const Removal& removal : view ? view->removals() : std::vector<Removal>())
    std::ranges::for_each(removal.kept, look_at);
  if (sought.empty()) return kept;
  TRY(tolerate(Errc::no_account,
               visit_removed(account, [&](std::uint64_t, const RemovedMail& removed) -> Result<void> {
                 std::ranges::for_each(removed.messages, look_at);
                 return {};
               })));
  return kept;
}

}  // namespace restante::mail
