#include "core/transfer/removal.h"

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/expunge.h"

namespace restante::transfer {
namespace {

Result<bool> has_all(mail::Context& context, const mail::MailboxRef& mailbox, const mail::MailboxEdit& edit,
                     const mail::UidSet& uids) {
  if (uids.empty()) return true;
  const mail::MailboxView view = TRY(mail::MailboxView::open(context, mailbox));
  return view.header().removals == edit.header().removals && (uids - view.uids()).empty();
}

}  // namespace

Result<std::optional<std::uint64_t>> expunge_beside(mail::Context& context, const mail::MailboxRef& mailbox,
                                                    std::uint64_t generation, const mail::UidSet& uids,
                                                    const mail::UidSet& kept) {
  const FreeingSpace freeing;
  std::optional<std::uint64_t> removed = 0;
  for (const mail::UidSet& batch : uids.split(context.limits().batch_edits())) {
    bool is_safe = false;
    const auto choose = [&](mail::MailboxEdit& edit) -> Result<mail::Messages> {
      is_safe = edit.header().generation == generation && TRY(has_all(context, mailbox, edit, kept));
      return is_safe ? edit.find(batch) : mail::Messages();
    };
    const mail::Messages messages = TRY(expunge_chosen(context, mailbox, mail::Expunge::all, {}, choose));
    removed = is_safe ? std::optional(*removed + messages.size()) : std::nullopt;
    if (!removed) break;
  }
  TRY(context.store().sync());
  return removed;
}

}  // namespace restante::transfer
