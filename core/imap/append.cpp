#include <fmt/core.h>

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/mail/upload.h"

namespace restante::imap {

Reply append(Session& session) {
  wire::ImapReader& input = session.input;
  mail::Context& context = session.service.mail;
  const std::string name = TRY(read_mailbox_name(input));
  TRY(input.expect(' '));
  mail::Flags flags;
  if (input.peek() == '(') {
    flags = TRY(read_flags(input));
    TRY(input.expect(' '));
  }
  std::optional<wire::DateTime> received = wire::DateTime::at(context.ports().clock.wall());
  if (input.peek() == '"') {
    received = wire::parse_imap_date_time(TRY(input.quoted()));
    if (!received) return R"(BAD Expected a date such as "04-Feb-2024 09:05:00 +0100")";
    TRY(input.expect(' '));
  }

  const std::uint64_t size = TRY(input.peek_literal()).size;
  if (size == 0) return "NO [CANNOT] The message is empty";
  if (size > session.service.max_message_bytes) {
    return fmt::format("NO [TOOBIG] A message has at most {} bytes", session.service.max_message_bytes);
  }
  const Result<mail::MailboxRef> ref = session.find_mailbox(name);
  if (failed_with(ref, Errc::not_found)) return "NO [TRYCREATE] No such mailbox";
  TRY(ref);

  mail::Upload upload(context, {&*ref, 1});
  TRY(input.stream_literal([&](std::string_view bytes) { upload.write(bytes); }));
  TRY(input.end_command());
  const mail::Upload::Receipt receipt = TRY(upload.commit(flags, *received).front());

  // The message is stored, whether or not the client can be shown it now.
  if (session.selection && session.selection->ref() == *ref)
    (void)session.selection->catch_up(Selection::Expunges::tell);
  return fmt::format("OK [APPENDUID {} {}] Done", receipt.uid_validity, receipt.uid);
}

}  // namespace restante::imap
