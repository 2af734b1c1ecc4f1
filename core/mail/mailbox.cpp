#include "core/mail/mailbox.h"

#include "faults/faults.h"

namespace restante::mail {
namespace {

constexpr int max_waits_for_fold = 16;
constexpr std::uint64_t max_unreleased_removals = 64;

}  // namespace

std::unexpected<Error> no_such_mailbox() { return fail(Errc::not_found, "there is no such mailbox"); }

Mailbox::Mailbox(Context& context, const MailboxRef& ref)
    : context_(&context), ref_(ref), head_(context.objects().open(head_object(ref), {mailbox_key::header})) {}

Result<void> Mailbox::create(std::uint32_t uid_validity) {
  const MailboxHeader empty{.uid_validity = uid_validity, .shard_uids = context_->limits().shard_uids};
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    if (!TRY(draft.find<MailboxHeader>(mailbox_key::header))) draft.put(mailbox_key::header, empty);
    return {};
  });
}

Result<MailboxHeader> Mailbox::read_header() {
  const KeyValues found =
      TRY(context_->store().read_one({.object = head_->id(), .keys = {mailbox_key::header}})).keys;
  if (found.empty()) return no_such_mailbox();
  MailboxHeader header = TRY(codec::decode<MailboxHeader>(found.begin()->second));
  if (header.retired) return no_such_mailbox();
  return header;
}

Result<MailboxHeader> Mailbox::recall_header() { return head_->recall<MailboxHeader>(mailbox_key::header); }

Result<MailboxHeader> Mailbox::live_header(coord::Draft& draft) {
  std::optional<MailboxHeader> header = TRY(draft.find<MailboxHeader>(mailbox_key::header));
  if (!header || header->retired) return no_such_mailbox();
  return *std::move(header);
}

Result<void> Mailbox::commit(std::uint64_t fence, const Edit& edit) {
  const Limits& limits = context_->limits();
  for (int waits = 0; waits < max_waits_for_fold; ++waits) {
    bool tail_is_full = false;
    bool removals_are_full = false;
    bool wants_fold = false;
    const Result<void> committed = head_->update([&](coord::Draft& draft) -> Result<void> {
      tail_is_full = removals_are_full = false;
      const MailboxHeader before = TRY(live_header(draft));
      if (before.fence != fence) return fail(Errc::conflict, "the mailbox's fence has been raised");
      MailboxEdit making(*context_, ref_, draft, before);
      TRY(edit(making));
      const MailboxHeader& header = making.header();
      const bool removes = header.removals > before.removals;
      tail_is_full = !removes && before.tail_messages >= limits.max_tail;
      removals_are_full = removes && before.removals - before.released >= max_unreleased_removals;
      if (tail_is_full || removals_are_full) return fail(Errc::busy);
      // Also if nothing changes: that keeps an earlier, stalled commit from landing on top of this answer.
      draft.put(mailbox_key::header, header);
      wants_fold = header.tail_messages >= limits.fold_at || header.removals > header.released;
      return {};
    });
    if (!failed_with(committed, Errc::busy) || (!tail_is_full && !removals_are_full)) {
      TRY(committed);
      // Not at once: after a large commit it would hold up the answer.
      if (wants_fold)
        context_->soon("fold", head_->id(), [mailbox = *this]() mutable { return mailbox.fold(); });
      return {};
    }
    faults::probe<"mail.tail_is_full">();
    TRY(removals_are_full ? fold() : fold_tail());
  }
  return fail(Errc::busy, "the mailbox's tail stays full");
}

Result<void> Mailbox::raise_fence() {
  return amend_header([](MailboxHeader& header) -> Result<void> {
    ++header.fence;
    return {};
  });
}

Result<void> Mailbox::amend_header(const std::function<Result<void>(MailboxHeader&)>& amend) {
  return head_->update([&](coord::Draft& draft) -> Result<void> {
    MailboxHeader header = TRY(live_header(draft));
    TRY(amend(header));
    draft.put(mailbox_key::header, header);
    return {};
  });
}

}  // namespace restante::mail
