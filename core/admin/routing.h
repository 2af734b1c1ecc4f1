#pragma once

#include <string>

#include "core/admin/operation.h"
#include "core/wire/http.h"

// How an operation and its arguments travel in HTTP.
namespace restante::admin {

// The one for that path and method, or null. `allowed` gets the methods that the path has.
const Operation* route(std::string_view method, std::string_view path, std::string& allowed);
// Errc::invalid, naming the cause.
Result<Json> read_arguments(const Operation& operation, const wire::HttpHead& head,
                            std::string_view json_body);

struct Spelling {
  std::string target;
  std::string json_body;
};
// The other way round. Errc::invalid for what HTTP cannot carry.
Result<Spelling> spell_arguments(const Operation& operation, const Json& arguments);

}  // namespace restante::admin
