#include "core/mail/mailbox/mailbox_name.h"

#include "core/chunks/address.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::mail {
namespace {
constexpr std::size_t max_name_bytes = 1024;
constexpr std::ptrdiff_t max_levels = 32;  // LIST shows every parent, whether or not it exists.
}  // namespace

std::string with_canonical_inbox(std::string name) {
  const std::size_t first_part = std::min(name.find(hierarchy_separator), name.size());
  if (equals_ignoring_case(name.substr(0, first_part), inbox_name)) name.replace(0, first_part, inbox_name);
  return name;
}

Result<void> check_mailbox_name(std::string_view name) {
  if (name.size() > max_name_bytes) return fail(Errc::too_large, "A mailbox name has at most 1024 bytes");
  if (std::ranges::count(name, hierarchy_separator) >= max_levels)
    return fail(Errc::too_large, "A mailbox name has at most 32 levels");
  if (std::ranges::any_of(name, is_control))
    return fail(Errc::invalid, "A mailbox name has no control character");
  if (!wire::is_utf8(name)) return fail(Errc::invalid, "A mailbox name is valid UTF-8");
  const std::string framed = hierarchy_separator + std::string(name) + hierarchy_separator;
  if (framed.contains(std::string(2, hierarchy_separator)))
    return fail(Errc::invalid, "A mailbox name has no empty part");
  return {};
}

bool is_at_or_under(std::string_view name, std::string_view ancestor) {
  return name.starts_with(ancestor) &&
         (name.size() == ancestor.size() || name[ancestor.size()] == hierarchy_separator);
}

std::string hashed_key(std::string_view prefix, std::string_view name) {
  return std::string(prefix) + chunks::Address::of(name).hex();
}

}  // namespace restante::mail
