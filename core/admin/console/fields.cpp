#include "core/admin/console/fields.h"

#include <algorithm>

#include "core/wire/http.h"
#include "io/text.h"

namespace restante::admin::console {

Fields parse_fields(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  Fields fields;
  for (std::string_view rest = spaced; !rest.empty();) {
    std::string_view value = take_until(rest, '&');
    const std::string_view name = take_until(value, '=');
    if (!name.empty()) fields.emplace(unescape_hex(name, '%'), unescape_hex(value, '%'));
  }
  return fields;
}

std::string value_in(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

std::string address_of(std::string_view page, const Fields& fields) {
  std::string address = "/console";
  if (!page.empty()) address += '/' + wire::percent_encoded(page);
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    address += address.contains('?') ? '&' : '?';
    address += wire::percent_encoded(name) + '=' + wire::percent_encoded(value);
  }
  return address;
}

std::vector<std::string_view> cookies_named(std::string_view name, std::string_view field) {
  constexpr std::size_t most = 4;
  std::vector<std::string_view> values;
  while (!field.empty() && values.size() < most) {
    std::string_view value = take_until(field, ';');
    if (trim(take_until(value, '=')) == name) values.push_back(trim(value));
  }
  return values;
}

}  // namespace restante::admin::console
