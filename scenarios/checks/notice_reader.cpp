#include "scenarios/checks/notice_reader.h"

#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/expunge.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

Result<void> NoticeReader::read(mail::Context& context, const mail::AccountId& account,
                                const Choice& expunges) {
  const auto inbox = mail::MailboxRef::inbox_of(account);
  mail::MailboxView view = TRY(mail::MailboxView::open(context, inbox));
  for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
    mail::BlobReader reader =
        TRY(std::move(mail::BlobReader::open(context.store(), account, {&message.blob, 1}).front()));
    std::string text;
    TRY(reader.read({0, reader.size()}, [&](std::string_view piece) { return !text.append(piece).empty(); }));
    const std::uint64_t letter = TRY(letters_.identify(text.substr(0, text.rfind("\r\n--"))));
    seen_[letter].insert(uid);
    if (TRY(expunges(letter))) TRY(expunge(context, inbox, {uid}, mail::Expunge::all));
  }
  return {};
}

}  // namespace restante::scenarios
