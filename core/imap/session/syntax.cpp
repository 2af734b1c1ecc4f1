#include "core/imap/session/syntax.h"

#include <fmt/format.h>

#include "core/access/catalog.h"
#include "io/text.h"

namespace restante::imap {

Result<mail::Flags> read_flags(wire::ImapReader& input) {
  mail::Flags flags;
  const auto read_flag = [&]() -> Result<void> {
    if (!input.take('\\')) return flags.add(TRY(input.atom()));
    if (input.take_word("Recent")) return {};  // Programs that copy mail pass on what they were given.
    for (const auto& [name, flag] : mail::system_flags) {
      if (!input.take_word(name)) continue;
      flags.add(flag);
      return {};
    }
    return fail(Errc::invalid, "Unknown system flag");
  };
  TRY(input.peek() == '(' ? input.list(read_flag) : input.several(read_flag));
  return flags;
}

Result<std::string> special_use_named(std::string_view attribute) {
  for (const char* use : access::special_uses) {
    if (equals_ignoring_case(attribute, std::string("\\") + use)) return use;
  }
  return refuse(Refusal::bad_use, R"(The uses are \Archive, \Drafts, \Junk, \Sent and \Trash)");
}

Result<MessageSet> read_message_set(wire::ImapReader& input) {
  if (input.take('$')) return std::nullopt;
  return TRY(input.sequence_set());
}

Result<PartialRange> PartialRange::read(wire::ImapReader& input) {
  PartialRange range{.from_end = input.take('-')};
  range.first = TRY(input.nonzero_number());
  TRY(input.expect(':'));
  if (range.from_end) TRY(input.expect('-'));
  range.last = TRY(input.nonzero_number());
  return range;
}

std::string PartialRange::text() const {
  return fmt::format("{0}{1}:{0}{2}", from_end ? "-" : "", first, last);
}

std::pair<std::size_t, std::size_t> PartialRange::within(std::size_t size) const {
  const std::size_t near = std::min<std::size_t>(std::min(first, last) - 1, size);
  const std::size_t far = std::min<std::size_t>(std::max(first, last), size);
  return from_end ? std::pair(size - far, size - near) : std::pair(near, far);
}

Result<void> read_modifiers(wire::ImapReader& input,
                            const std::function<Result<void>(const std::string&)>& read) {
  if (!input.take(' ') || input.peek() == '\0') return {};
  return input.list([&]() -> Result<void> { return read(TRY(input.name())); });
}

Result<mail::ModSeq> read_modseq(wire::ImapReader& input) {
  TRY(input.expect(' '));
  return input.number();
}

}  // namespace restante::imap
