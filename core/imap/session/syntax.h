#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "core/mail/mailbox/flags.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "core/mail/uid_set.h"
#include "core/wire/imap_reader.h"

// How IMAP spells the things of the mail model.
namespace restante::imap {

Result<mail::Flags> read_flags(wire::ImapReader& input);  // With or without parentheses.

// An OBJECTID of RFC 8474.
inline std::string object_id_of(const mail::MailboxRef& mailbox, const mail::MailboxHeader& header) {
  return "F" + header.origin.value_or(mailbox.id).hex();
}

Result<std::string> special_use_named(std::string_view attribute);  // From such as "\sent"; else a refusal.

// None stands for "$", the result that a search has saved.
using MessageSet = std::optional<wire::SequenceSet>;
Result<MessageSet> read_message_set(wire::ImapReader& input);

// Some of a list, counted from its start or from its end (RFC 9394).
struct PartialRange {
  static Result<PartialRange> read(wire::ImapReader& input);
  std::string text() const;
  std::pair<std::size_t, std::size_t> within(std::size_t size) const;  // Where it begins and ends.

  std::uint32_t first = 1;
  std::uint32_t last = 1;
  bool from_end = false;
};

// " (" MODIFIER... ")", if that comes next. `read` gets each name, and reads what belongs to it.
Result<void> read_modifiers(wire::ImapReader& input,
                            const std::function<Result<void>(const std::string&)>& read);
Result<mail::ModSeq> read_modseq(wire::ImapReader& input);  // With the space before it.

}  // namespace restante::imap
