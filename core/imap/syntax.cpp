#include "core/imap/syntax.h"

#include "io/text.h"

namespace restante::imap {

Result<mail::Flags> read_flags(wire::ImapReader& input) {
  mail::Flags flags;
  const auto read_flag = [&]() -> Result<void> {
    if (!input.take('\\')) return flags.add(TRY(input.atom()));
    if (input.take_word("Recent")) return {};  // Programs that copy mail pass on what they were given.
    for (const auto& [name, flag] : system_flags) {
      if (!input.take_word(name)) continue;
      flags.add(flag);
      return {};
    }
    return fail(Errc::invalid, "Unknown system flag");
  };
  TRY(input.peek() == '(' ? input.list(read_flag) : input.several(read_flag));
  return flags;
}

std::string flags_text(const mail::Flags& flags) {
  std::string text;
  for (const auto& [name, flag] : system_flags) {
    if (flags.has(flag)) text.append(" \\").append(name);
  }
  for (const std::string& keyword : flags.keywords) text.append(" ").append(keyword);
  return text.erase(0, 1);
}

std::string set_text(const mail::UidSet& uids) {
  std::string text;
  for (const auto& [first, last] : uids.ranges()) {
    text += "," + std::to_string(first) + (first == last ? "" : ":" + std::to_string(last));
  }
  return text.erase(0, 1);
}

Result<std::string> read_mailbox_name(wire::ImapReader& input) {
  TRY(input.expect(' '));
  return mail::with_canonical_inbox(TRY(input.astring()));
}

}  // namespace restante::imap
