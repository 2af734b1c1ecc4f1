#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

#include "io/result.h"

// A shape describes JSON by example, for the checks of a request and for the OpenAPI description alike:
//
//   {"name": "string: What it means", "limit?": "integer", "flags?": ["string"]}
//
// The types are string, time, integer (from 0), number and boolean. A field whose name ends in "?" may be
// missing from arguments, and null in an answer.
namespace restante::admin {

using Json = nlohmann::json;

// Errc::invalid, naming the field, unless `arguments` has exactly that shape. Does not look into times.
Result<void> check_arguments(const Json& shape, const Json& arguments);
// Adds an argument that came as text, as the type that the shape gives it. A list takes one item at a time.
Result<void> add_argument(const Json& shape, const std::string& name, std::string_view text, Json& arguments);

Json json_schema(const Json& shape, bool is_answer);

}  // namespace restante::admin
