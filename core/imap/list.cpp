#include <fmt/core.h>

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::imap {

Reply list(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::string reference = TRY(input.astring());
  TRY(input.expect(' '));
  const std::string pattern = TRY(input.list_pattern());
  TRY(input.end_command());

  if (pattern.empty()) {
    TRY(session.untagged(fmt::format(R"(LIST (\Noselect) "{}" "")", hierarchy_separator)));
    return "OK Done";
  }
  const std::string whole = with_canonical_inbox(reference + pattern);
  for (const mail::MailboxEntry& entry : TRY(session.account().list_mailboxes())) {
    if (!wire::matches_list_pattern(entry.name, entry.name == "INBOX" ? to_upper(whole) : whole,
                                    hierarchy_separator)) {
      continue;
    }
    TRY(session.untagged(
        fmt::format(R"(LIST () "{}" {})", hierarchy_separator, wire::imap_astring(entry.name))));
  }
  return "OK Done";
}

}  // namespace restante::imap
