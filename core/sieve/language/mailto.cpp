#include "core/sieve/language/mailto.h"

#include "core/sieve/header.h"
#include "core/sieve/strings.h"

namespace restante::sieve {
namespace {

Result<void> add_addresses(std::string_view encoded, std::vector<Address>& addresses) {
  const std::string text = unescape_hex(encoded, '%');
  if (text.empty()) return {};
  const AddressList found = addresses_in(text);
  if (found.has_malformed || found.sound.empty()) return without_value(parse_address(text));
  for (const Address& address : found.sound) {
    TRY(parse_address(address.spec()));
    addresses.push_back(address);
  }
  return {};
}

}  // namespace

Result<Mailto> Mailto::parse(std::string_view uri) {
  const std::string_view whole = uri;
  if (uri.size() > 32UZ << 10) return fail(Errc::too_large, "a URI has at most 32 KiB");
  if (!take_prefix(uri, "mailto:")) return fail(Errc::invalid, shown(whole) + " does not begin with mailto:");
  if (uri.find_first_of("<>\"") != std::string_view::npos || std::ranges::any_of(uri, is_control))
    return fail(Errc::invalid, shown(whole) + " has a character that a URI must encode");
  Mailto mailto;
  TRY(add_addresses(take_until(uri, '?'), mailto.to));
  while (!uri.empty()) {
    std::string_view value = take_until(uri, '&');
    const std::string name = to_lower(unescape_hex(take_until(value, '='), '%'));
    if (!is_field_name(name)) return fail(Errc::invalid, shown(name) + " is no name of a header field");
    if (name == "to") TRY(add_addresses(value, mailto.to));
    if (name == "cc") TRY(add_addresses(value, mailto.cc));
    if (name == "subject") mailto.subject = unescape_hex(value, '%');
    if (name == "body") mailto.body = unescape_hex(value, '%');
  }
  return mailto;
}

}  // namespace restante::sieve
