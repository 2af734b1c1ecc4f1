#include "core/mail/mailbox/mailbox.h"

#include <fmt/format.h>

#include "core/mail/account/account.h"
#include "core/mail/mailbox/tail.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr int max_waits_for_fold = 16;
constexpr std::uint64_t max_unreleased_removals = 64;

}  // namespace

std::unexpected<Error> no_such_mailbox() { return fail(Errc::not_found, "there is no such mailbox"); }

std::unexpected<Error> damaged_head(const MailboxRef& ref, std::string_view how) {
  return fail(Errc::corrupt, fmt::format("{}/{} {}", ref.account.hex(), head_object(ref).name, how));
}

std::unexpected<Error> explain_missing_head(Context& context, const MailboxRef& ref) {
  const Result<bool> is_active = Account(context, ref.account).is_active(ref.id);
  if (!is_active && !failed_with(is_active, Errc::no_account)) return std::unexpected(is_active.error());
  return is_active.value_or(false) ? damaged_head(ref, "is missing") : no_such_mailbox();
}

Result<void> check_not_put_back(const MailboxRef& ref, const MailboxHeader& header, ModSeq registered) {
  if (header.modseq >= registered) return {};
  return damaged_head(
      ref, fmt::format("is older than it has been: at MODSEQ {}, and not {}", header.modseq, registered));
}

Result<std::vector<Removal>> removals_in(const MailboxRef& ref, const MailboxHeader& header,
                                         const Page& page) {
  if (page.entries.size() != header.removals - header.released)
    return damaged_head(ref, "has lost a removal");
  return codec::decode_all<Removal>(page.entries);
}

Result<MailboxHeader> header_in(const ObjectView& head) {
  const auto found = head.keys.find(mailbox_key::header);
  return found == head.keys.end() ? no_such_mailbox() : codec::decode<MailboxHeader>(found->second);
}

Result<MailboxHeader> header_in(coord::Draft& head) { return head.get<MailboxHeader>(mailbox_key::header); }

Result<MailboxHeader> unless_retired(Result<MailboxHeader> header) {
  if (header && header->retired) return no_such_mailbox();
  return header;
}

Mailbox::Mailbox(Context& context, const MailboxRef& ref)
    : context_(&context),
      ref_(ref),
      head_(context.objects().open(head_object(ref), {mailbox_key::header, mailbox_key::tail_hint})) {}

Result<void> Mailbox::create(std::uint32_t uid_validity) {
  const MailboxHeader empty{.uid_validity = uid_validity, .shard_uids = context_->limits().shard_uids};
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    if (!TRY(draft.find<MailboxHeader>(mailbox_key::header))) draft.put(mailbox_key::header, empty);
    return {};
  });
}

Result<MailboxHeader> Mailbox::read_header() {
  const Result<ObjectView> head =
      context_->store().read_one({.object = head_->id(), .keys = {mailbox_key::header}});
  return unless_retired(
      unless_lost(*context_, ref_, head ? header_in(*head) : std::unexpected(head.error())));
}

Result<MailboxHeader> Mailbox::recall_header() {
  return unless_lost(*context_, ref_, head_->recall<MailboxHeader>(mailbox_key::header));
}

Result<void> Mailbox::commit(std::uint64_t fence, const Edit& edit, Effect effect) {
  const Limits& limits = context_->limits();
  const auto is_full = [&](const MailboxHeader& header) {
    return effect == Effect::removes ? header.removals - header.released >= max_unreleased_removals
                                     : header.tail_messages >= limits.max_tail;
  };
  for (int waits = 0; waits < max_waits_for_fold; ++waits) {
    bool must_wait = false;
    bool wants_fold = false;
    bool is_bulk = false;
    const Result<void> committed = head_->update([&](coord::Draft& draft) -> Result<void> {
      must_wait = false;
      const MailboxHeader before = TRY(unless_retired(unless_lost(*context_, ref_, header_in(draft))));
      if (before.fence != fence) return fail(Errc::conflict, "the mailbox's fence has been raised");
      must_wait = is_full(before);
      if (must_wait) return fail(Errc::busy);
      MailboxEdit making(*context_, ref_, draft, before);
      TRY(edit(making));
      const MailboxHeader& header = making.header();
      // Also if nothing changes: that keeps an earlier, stalled commit from landing on top of this answer.
      draft.put(mailbox_key::header, header);
      wants_fold = header.tail_messages >= limits.fold_at || header.removals > header.released ||
                   header.has_range_edits();
      const UidSet touched = making.touched();
      is_bulk = touched.size() + making.touched_by_range().size() >= limits.max_tail;
      return effect == Effect::removes ? update_tail_hint(*context_, ref_, draft, header, {}, touched)
                                       : update_tail_hint(*context_, ref_, draft, header, touched, {});
    });
    if (!must_wait || !failed_with(committed, Errc::busy)) {
      TRY(committed);
      // A fold would hold up the answer, and what often follows a bulk change: its EXPUNGE.
      const Duration delay = (is_bulk ? 10 : 1) * limits.linger;
      if (wants_fold)
        context_->soon("fold", head_->id(), delay,
                       [mailbox = *this]() mutable { return mailbox.fold_in_background(); });
      return {};
    }
    faults::probe<"mail.tail_is_full">();
    TRY(unless_lost(*context_, ref_, effect == Effect::removes ? fold() : fold_tail()));
  }
  return fail(Errc::busy, "the mailbox's tail stays full");
}

Result<void> Mailbox::raise_fence() {
  return amend_header([](MailboxHeader& header) -> Result<void> {
    ++header.fence;
    return {};
  });
}

Result<UidSet> Mailbox::claim_recent(Uid end) {
  UidSet claimed;
  TRY(amend_header([&](MailboxHeader& header) -> Result<void> {
    claimed = UidSet::between(header.first_recent, end - 1);
    header.first_recent = std::max(header.first_recent, end);
    return {};
  }));
  return claimed;
}

Result<void> Mailbox::amend_header(const std::function<Result<void>(MailboxHeader&)>& amend) {
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    MailboxHeader header = TRY(unless_retired(unless_lost(*context_, ref_, header_in(draft))));
    const std::string before = codec::encode(header);
    TRY(amend(header));
    if (codec::encode(header) != before) draft.put(mailbox_key::header, header);
    return {};
  });
}

}  // namespace restante::mail
