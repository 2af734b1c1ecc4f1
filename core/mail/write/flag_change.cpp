#include "core/mail/write/flag_change.h"

#include <algorithm>

#include "core/mail/write/mailbox_change.h"

namespace restante::mail {
namespace {

// A client has no other way to an EXPUNGE, and often marks the mail as read in the same breath.
bool marks_for_removal(const FlagEdit& edit) {
  return edit.mode != FlagEdit::Mode::remove && edit.flags.has(Flag::deleted) && edit.flags.keywords.empty();
}

Result<FlagChange::Answer> carry_out(const FlagRequest& request, Messages& messages, MailboxEdit& edit) {
  FlagChange::Answer answer;
  for (const auto& [first, last] : request.uids.ranges()) {
    for (auto it = messages.lower_bound(first); it != messages.end() && it->first <= last; ++it) {
      Message& message = it->second;
      if (message.modseq > request.unchanged_since.value_or(UINT64_MAX)) {
        answer.left_alone.append(message.uid);
        continue;
      }
      Flags flags = TRY(request.edit.applied_to(message.flags));
      if (flags != message.flags || request.renewed.contains(message.uid))
        TRY(edit.set_flags(message, std::move(flags)));
      answer.messages.insert(answer.messages.end(), *it);
    }
  }
  return answer;
}

}  // namespace

Result<FlagChange> change_flags(Context& context, const MailboxRef& mailbox,
                                std::span<const FlagRequest> requests) {
  const FreeingSpace freeing(std::ranges::all_of(requests, marks_for_removal, &FlagRequest::edit));
  UidSet all;
  for (const FlagRequest& request : requests) all = all | request.uids;
  MailboxChange change(context, mailbox);
  TRY(change.announce());
  FlagChange done;
  TRY(change.commit([&](MailboxEdit& edit) -> Result<void> {
    done = {};
    Messages messages = TRY(edit.find(all));
    for (const FlagRequest& request : requests)
      done.answers.push_back(TRY(carry_out(request, messages, edit)));
    if (edit.has_changes()) done.modseq = edit.header().modseq;
    return {};
  }));
  TRY(context.store().sync());
  return done;
}

Result<RangeChange> change_flags_by_range(Context& context, const MailboxRef& mailbox, const UidSet& uids,
                                          const FlagEdit& edit) {
  const FreeingSpace freeing(marks_for_removal(edit));
  MailboxChange change(context, mailbox);
  TRY(change.announce());
  RangeChange outcome;
  TRY(change.commit([&](MailboxEdit& making) -> Result<void> {
    outcome = {TRY(making.edit_ranges(uids, edit))};
    if (making.has_changes()) outcome.modseq = making.header().modseq;
    return {};
  }));
  TRY(context.store().sync());
  return outcome;
}

}  // namespace restante::mail
