#include "core/undo/held_mail.h"

#include "core/mail/removed/handover.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mail/write/upload.h"

namespace restante::undo {
namespace {

// No other owner's record begins like it.
constexpr std::string_view held_mail_mark = "removed:";

}  // namespace

Result<std::vector<mail::ObjectOwner::KeptMail>> HeldMailOwner::kept_mail(mail::Account& account) {
  std::vector<KeptMail> kept;
  const Result<mail::AccountHeader> header = account.read_header();
  TRY(tolerate(Errc::corrupt, header));
  if (!header || !header->is_held) return kept;
  TRY(finish_removals(account));
  TRY(visit_removed(account, [&](std::uint64_t, mail::RemovedMail& removed) -> Result<void> {
    if (removed.keeping.cause == mail::Keeping::Cause::move) return {};
    removed.folder.reset();
    for (const mail::Message& message : std::exchange(removed.messages, {})) {
      removed.messages = {message};
      kept.push_back({std::string(held_mail_mark) + codec::encode(removed), message.blob});
    }
    return {};
  }));
  return kept;
}

// It goes in like a discarded message, and keeps its id, flags and date.
Result<mail::ObjectOwner::Restored> HeldMailOwner::restore(mail::Account& account, const std::string& record,
                                                           std::string_view bytes, bool /*resumes*/) {
  if (!record.starts_with(held_mail_mark)) return Restored::not_mine;
  const auto removed =
      TRY(codec::decode<mail::RemovedMail>(std::string_view(record).substr(held_mail_mark.size())));
  if (removed.messages.size() != 1) return fail(Errc::corrupt, "a record of removed mail names no message");
  const mail::Message& saved = removed.messages.front();
  TRY(create_area(account));

  const auto inbox = mail::MailboxRef::inbox_of(account.id());
  mail::Upload upload(account.context(), {&inbox, 1});
  upload.waive_quota();
  upload.set_event(0, {mail::HistoryEvent::Kind::discard, {}, {{"restored_from", removed.name}}});
  upload.write(bytes);
  upload.end_message(saved.flags, saved.received);
  TRY(upload.commit_as([&](mail::MailboxEdit& edit, std::span<const mail::Message> made) -> Result<void> {
    mail::Message message = made.front();
    message.origin = saved.lasting_id();
    edit.discard(std::move(message), removed.keeping.actor);
    return {};
  }));
  return Restored::quietly;
}

}  // namespace restante::undo
