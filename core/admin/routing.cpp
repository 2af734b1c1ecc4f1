#include "core/admin/routing.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::admin {
namespace {

using Named = std::vector<std::pair<std::string, std::string>>;

// The arguments in `path`, if it fits the pattern.
std::optional<Named> match(std::string_view pattern, std::string_view path) {
  if (std::ranges::count(pattern, '/') != std::ranges::count(path, '/')) return std::nullopt;
  Named named;
  while (!pattern.empty()) {
    const std::string_view wanted = take_until(pattern, '/');
    const std::string_view given = take_until(path, '/');
    if (wanted.starts_with('{') && !given.empty()) {
      named.emplace_back(wanted.substr(1, wanted.size() - 2), unescape_hex(given, '%'));
    } else if (wanted != given) {
      return std::nullopt;
    }
  }
  return named;
}

// A "+" stays what it is, as RFC 3986 has it: addresses and time zones hold one, and hardly ever a space.
Named parse_query(std::string_view query) {
  Named named;
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    const std::string_view name = take_until(value, '=');
    if (!name.empty()) named.emplace_back(unescape_hex(name, '%'), unescape_hex(value, '%'));
  }
  return named;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

}  // namespace

const Operation* route(std::string_view method, std::string_view path, std::string& allowed) {
  const Operation* found = nullptr;
  for (const Operation& operation : all_operations()) {
    if (!match(operation.path, path)) continue;
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", operation.method);
    if (operation.method == method) found = &operation;
  }
  return found;
}

Result<Json> read_arguments(const Operation& operation, const wire::HttpHead& head,
                            std::string_view json_body) {
  Json arguments = json_body.empty() ? Json::object() : Json::parse(json_body, nullptr, false);
  if (!arguments.is_object()) return fail(Errc::invalid, "the body must be one JSON object, in UTF-8");
  if (operation.has_json_body() && !head.query.empty())
    return fail(Errc::invalid, "the arguments go into a JSON body here, not into the query");
  const Json shape = operation.argument_shape();
  for (const Named& named : {match(operation.path, head.path).value_or(Named()), parse_query(head.query)}) {
    for (const auto& [name, text] : named) TRY(add_argument(shape, name, text, arguments));
  }
  return arguments;
}

Result<Spelling> spell_arguments(const Operation& operation, const Json& arguments) {
  TRY(check_arguments(operation.argument_shape(), arguments));
  std::string path(operation.path);
  std::string query;
  Json body = Json::object();
  for (const auto& [name, value] : arguments.items()) {
    if (operation.is_in_path(name)) {
      if (text_of(value).empty()) return fail(Errc::invalid, name + " is empty");
      path.replace(path.find("{" + name + "}"), name.size() + 2, wire::percent_encoded(text_of(value)));
    } else if (operation.has_json_body()) {
      if (!std::ranges::all_of(value, [](const Json& item) { return wire::is_utf8(text_of(item)); }))
        return fail(Errc::invalid, name + " is not UTF-8");
      body[name] = value;
    } else {
      // A value that is no list is its own only item.
      for (const Json& item : value)
        query +=
            fmt::format("{}{}={}", query.empty() ? '?' : '&', name, wire::percent_encoded(text_of(item)));
    }
  }
  return Spelling{path + query, body.empty() ? "" : body.dump()};
}

}  // namespace restante::admin
