#include <fmt/core.h>

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/mail/mailbox.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

std::optional<std::uint64_t> value_of(std::string_view item, const mail::MailboxHeader& header) {
  if (item == "MESSAGES") return header.counts().usage.messages;
  if (item == "RECENT") return 0;
  if (item == "UIDNEXT") return header.uid_next;
  if (item == "UIDVALIDITY") return header.uid_validity;
  if (item == "UNSEEN") return header.counts().unseen;
  if (item == "SIZE") return header.counts().usage.bytes;
  return std::nullopt;
}

}  // namespace

Reply status(Session& session) {
  wire::ImapReader& input = session.input;
  const std::string name = TRY(read_mailbox_name(input));
  TRY(input.expect(' '));
  std::vector<std::string> items;
  TRY(input.list([&]() -> Result<void> {
    if (!value_of(items.emplace_back(TRY(input.name())), {}))
      return fail(Errc::invalid, "Unknown status item");
    return {};
  }));
  TRY(input.end_command());

  const mail::MailboxHeader header =
      TRY(mail::Mailbox(session.service.mail, TRY(session.find_mailbox(name))).read_header());
  std::string values;
  for (const std::string& item : items) values += fmt::format(" {} {}", item, *value_of(item, header));
  TRY(session.untagged(fmt::format("STATUS {} ({})", wire::imap_astring(name), values.erase(0, 1))));
  return "OK Done";
}

}  // namespace restante::imap
