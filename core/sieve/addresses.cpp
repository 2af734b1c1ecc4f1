#include "core/sieve/addresses.h"

#include <fmt/core.h>

#include "core/mime/addresses.h"
#include "core/mime/tokens.h"
#include "core/sieve/header.h"
#include "core/sieve/strings.h"
#include "core/wire/imap_text.h"

namespace restante::sieve {
namespace {

constexpr std::size_t max_address_bytes = 254;
constexpr std::size_t longest_with_name = 4096;

bool is_dot_atom(std::string_view text) {
  return !text.empty() && text.find_first_of("()<>[]:;@\\,\" ") == std::string_view::npos &&
         std::ranges::none_of(text, is_control);
}

bool is_domain(std::string_view text) {
  if (text.starts_with('[')) return text.ends_with(']') && std::ranges::none_of(text, is_control);
  return is_dot_atom(text) && !text.starts_with('.') && !text.ends_with('.') && !text.contains("..");
}

}  // namespace

std::string Address::spec() const {
  const std::string first = local.empty() || is_dot_atom(local) ? local : in_double_quotes(local);
  return domain.empty() ? first : first + '@' + domain;
}

std::string Address::for_header() const {
  if (name.empty()) return '<' + spec() + '>';
  const std::string words = encode_words(first_characters(name, 200));
  const bool is_encoded = words.contains("=?") && words.find_first_of("()<>[]:;@\\,\"") == std::string::npos;
  return fmt::format("{} <{}>", is_encoded ? words : in_double_quotes(words), spec());
}

AddressList addresses_in(std::string_view value) {
  AddressList list;
  const bool has_quoted_local = value.contains("\"@");
  mime::for_each_address(value, [&](const mime::Address& it) {
    if (it.kind != mime::Address::Kind::mailbox) return;
    if (is_domain(it.domain) && wire::is_utf8(it.spec()) && (is_dot_atom(it.local) || has_quoted_local)) {
      list.sound.push_back({it.name, it.local, it.domain});
    } else {
      list.has_malformed = true;
    }
  });
  return list;
}

Result<Address> parse_address(std::string_view text) {
  const auto [found, has_malformed] = text.size() <= longest_with_name ? addresses_in(text) : AddressList();
  if (found.size() == 1 && !has_malformed && text.contains('<') == text.contains('>') &&
      wire::is_utf8(text)) {
    const std::string spec = found.front().spec();
    if (!found.front().local.empty() && spec.size() <= max_address_bytes &&
        std::ranges::none_of(spec, is_control))
      return found.front();
  }
  return fail(Errc::invalid, shown(text) + " is not an address such as kim@example.org");
}

Address split_path(std::string_view path) {
  const std::size_t at = path.ends_with('"') ? std::string_view::npos : path.rfind('@');
  std::string_view local = path.substr(0, at);
  Address address{.local = local.starts_with('"') ? mime::take_quoted(local) : std::string(local)};
  if (at != std::string_view::npos) address.domain = path.substr(at + 1);
  return address;
}

}  // namespace restante::sieve
