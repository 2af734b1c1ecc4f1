#include "core/access/naming.h"

#include "core/access/catalog.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"

namespace restante::access {
namespace {

constexpr std::string_view under_inbox = "INBOX/";

std::string swap_separators(std::string_view text, char separator) {
  std::string swapped(text);
  for (char& c : swapped) {
    if (c == '/' || c == separator) c = c == '/' ? separator : '/';
  }
  return swapped;
}

}  // namespace

std::string Naming::swap_roots(std::string text) const {
  const std::string_view root = std::string_view(text).substr(0, text.find('/'));
  for (const auto& [inner, shown] :
       {std::pair(shared_root, shared_prefix), std::pair(public_root, public_prefix)}) {
    if (root == inner || root == shown) return text.replace(0, root.size(), root == inner ? shown : inner);
  }
  return text;
}

Result<std::string> Naming::name_of(std::string_view wire) const {
  std::string path = swap_roots(TRY(decode(wire)));
  if (!inbox_prefix || !is_personal(path) || path == mail::inbox_name) return path;
  std::string name =
      path.starts_with(under_inbox) ? mail::with_canonical_inbox(path.substr(under_inbox.size())) : "";
  if (name.empty() || name == mail::inbox_name || !is_personal(name))
    return refuse(Refusal::no_such_thing, "Mailboxes are under INBOX here");
  return name;
}

// Older clients send bare UTF-8 too, which cannot be mistaken for the other encoding.
Result<std::string> Naming::decode(std::string_view wire) const {
  const std::optional<std::string> text =
      utf8 || !is_ascii(wire) ? std::string(wire) : wire::from_imap_utf7(wire);
  if (!text) return refuse(Refusal::bad_name, "The name is not in modified UTF-7, where & is written as &-");
  return mail::with_canonical_inbox(swap_separators(*text, separator));
}

std::string Naming::path_of(const std::string& name) const {
  return inbox_prefix && is_personal(name) && name != mail::inbox_name ? std::string(under_inbox) + name
                                                                       : swap_roots(name);
}

std::string Naming::shown(const std::string& name) const { return swap_separators(path_of(name), separator); }

std::string Naming::encode(std::string_view path) const {
  const std::string text = swap_separators(path, separator);
  return utf8 && !is_ascii(text) ? wire::imap_string(text, true)
                                 : wire::imap_astring(utf8 ? text : wire::to_imap_utf7(text));
}

}  // namespace restante::access
