#include "core/delivery/notices.h"

#include <algorithm>

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/upload.h"

namespace restante::delivery {
namespace {

bool has_notice(const mail::Messages& messages, const jobs::Notice& notice) {
  return std::ranges::any_of(messages, [&](const auto& it) { return it.second.origin == notice.id; });
}

}  // namespace

//   After     Durable                               The next attempt
//   1 agree   the first UID that a notice can have  finds none from there on
//   2 commit  and the notice                        finds it, and adds none
//   3 clear   the notice, and no debt               is not made
//
// Rivals look again inside their commits. One that has stalled brings back no notice that the user has read
// and expunged, since it commits only if nothing was expunged after it last saw the debt.
Result<void> post_notice(mail::Context& context, const jobs::Notice& notice) {
  const auto inbox = mail::MailboxRef::inbox_of(notice.account);
  mail::MailboxView view = TRY(mail::MailboxView::open(context, inbox));
  const mail::MailboxHeader seen = view.header();
  const std::optional<mail::Uid> first = TRY(notice.agree_on_first_uid(seen.uid_next));
  if (!first) return {};
  bool is_there = false;
  TRY(view.visit(mail::UidSet::from(*first), [&](const mail::Messages& batch) -> Result<void> {
    is_there = is_there || has_notice(batch, notice);
    return {};
  }));
  if (is_there) return {};

  mail::Upload upload(context, {&inbox, 1});
  upload.waive_quota();
  TRY(notice.write([&](std::string_view bytes) { upload.write(bytes); }));
  upload.end_message({}, wire::DateTime::at(context.now()));
  return upload.commit_as([&](mail::MailboxEdit& edit, std::span<const mail::Message> made) -> Result<void> {
    if (has_notice(TRY(edit.find(mail::UidSet::from(seen.uid_next))), notice)) return {};
    if (edit.header().removals != seen.removals) return fail(Errc::busy, "the INBOX has changed meanwhile");
    mail::Message message = made.front();
    message.origin = notice.id;
    return without_value(edit.add(std::move(message)));
  });
}

}  // namespace restante::delivery
