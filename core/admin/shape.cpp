#include "core/admin/shape.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/text.h"

namespace restante::admin {
namespace {

bool is_optional(std::string_view field) { return field.ends_with('?'); }
std::string name_of_field(const std::string& field) { return field.substr(0, field.find('?')); }

std::string_view type_of(const Json& leaf) {
  std::string_view text = leaf.get_ref<const std::string&>();
  return take_until(text, ':');
}

Result<const Json*> find_field(const Json& shape, const std::string& name) {
  std::vector<std::string> known;
  for (const auto& [field, inner] : shape.items()) {
    if (known.emplace_back(name_of_field(field)) == name) return &inner;
  }
  return fail(Errc::invalid, fmt::format("{:?} is no argument here; known: {}", name.substr(0, 100),
                                         known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
}

bool fits_leaf(const Json& leaf, const Json& value) {
  const std::string_view type = type_of(leaf);
  if (type == "integer") return value.is_number_unsigned();
  return type == "boolean" ? value.is_boolean() : value.is_string();
}

std::unexpected<Error> mismatch(const std::string& name, const Json& shape) {
  const std::string_view type = shape.is_array() ? "list of strings" : type_of(shape);
  if (type == "boolean") return fail(Errc::invalid, name + " must be true or false");
  return fail(Errc::invalid,
              fmt::format("{} must be a {}", name, type == "integer" ? "whole number from 0" : type));
}

}  // namespace

Result<void> check_arguments(const Json& shape, const Json& arguments) {
  for (const auto& [name, value] : arguments.items()) {
    const Json& inner = *TRY(find_field(shape, name));
    const auto fits_item = [&](const Json& item) { return fits_leaf(inner.front(), item); };
    if (inner.is_array() ? !value.is_array() || !std::ranges::all_of(value, fits_item)
                         : !fits_leaf(inner, value))
      return mismatch(name, inner);
  }
  for (const auto& [field, inner] : shape.items()) {
    if (!is_optional(field) && !arguments.contains(field)) return fail(Errc::invalid, field + " is missing");
  }
  return {};
}

Result<void> add_argument(const Json& shape, const std::string& name, std::string_view text,
                          Json& arguments) {
  const Json& inner = *TRY(find_field(shape, name));
  if (inner.is_array()) {
    arguments[name].push_back(text);
    return {};
  }
  if (arguments.contains(name)) return fail(Errc::invalid, name + " is given twice");
  if (type_of(inner) == "integer") {
    const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(text);
    if (!number) return mismatch(name, inner);
    arguments[name] = *number;
  } else if (type_of(inner) == "boolean") {
    if (text != "true" && text != "false") return mismatch(name, inner);
    arguments[name] = text == "true";
  } else {
    arguments[name] = text;
  }
  return {};
}

Json json_schema(const Json& shape, bool is_answer) {
  if (shape.is_array()) return {{"type", "array"}, {"items", json_schema(shape.front(), is_answer)}};
  if (shape.is_string()) {
    std::string_view meaning = shape.get_ref<const std::string&>();
    const std::string_view type = take_until(meaning, ':');
    Json schema{{"type", type == "time" ? "string" : type}};
    if (type == "time") schema["format"] = "date-time";
    if (type == "integer") schema["minimum"] = 0;
    if (!meaning.empty()) schema["description"] = trim(meaning);
    return schema;
  }
  Json schema{{"type", "object"}, {"properties", Json::object()}};
  if (!is_answer) schema["additionalProperties"] = false;
  for (const auto& [field, inner] : shape.items()) {
    Json& property = schema["properties"][name_of_field(field)] = json_schema(inner, is_answer);
    if (is_answer && is_optional(field)) property["type"] = {property["type"], "null"};
    if (is_answer || !is_optional(field)) schema["required"].push_back(name_of_field(field));
  }
  return schema;
}

}  // namespace restante::admin
