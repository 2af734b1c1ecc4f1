#include "scenarios/checks/mail_reading.h"

#include "core/mail/mailbox/mailbox_view.h"

namespace restante::scenarios {
namespace {

Result<std::string> read_bytes(ObjectStore& store, const mail::AccountId& account, const mail::Blob& blob) {
  mail::BlobReader reader = TRY(std::move(mail::BlobReader::open(store, account, {&blob, 1}).front()));
  std::string bytes;
  TRY(reader.read({0, blob.size}, [&](std::string_view piece) { return !bytes.append(piece).empty(); }));
  return bytes;
}

}  // namespace

Result<HeldLetters> read_letters(mail::Context& context, const mail::MailboxRef& mailbox,
                                 const Letters& letters, const std::function<bool(mail::Uid)>& is_letter) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, mailbox));
  HeldLetters held{view.header()};
  for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
    if (is_letter && !is_letter(uid)) continue;
    const Result<std::string> bytes = read_bytes(context.store(), mailbox.account, message.blob);
    if (!bytes && !TRY(mail::MailboxView::look_up_uids(context, mailbox, false)).contains(uid)) continue;
    const std::uint64_t letter = TRY(letters.identify(TRY(bytes)));
    held.messages[uid] = {letter, message.flags, message.received};
  }
  return held;
}

}  // namespace restante::scenarios
