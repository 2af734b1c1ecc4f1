#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/admin/role.h"
#include "core/admin/shape.h"

namespace restante::admin {

class Call;

using Sink = std::function<Result<void>(std::string_view)>;

// The mail that goes with a call, either way.
struct Content {
  static Content from(std::string_view bytes);  // It borrows them.

  std::optional<std::uint64_t> size;
  std::function<Result<std::string>()> next;         // Empty at the end.
  std::function<Result<Sink>(std::uint64_t)> begin;  // Of an answer with that many bytes.
};

// One thing that the admin API can do. The router, the client and the OpenAPI description all read this.
struct Operation {
  enum class Mail : std::uint8_t { none, shown, taken, given };  // The last two as the HTTP body.

  bool changes() const { return method != "GET"; }
  Role role() const;  // The least that may call it.
  // Else the arguments that the path does not name go into the query.
  bool has_json_body() const { return changes() && method != "DELETE" && mail != Mail::taken; }
  bool is_in_path(const std::string& argument) const { return path.contains("{" + argument + "}"); }
  Json argument_shape() const;

  std::string_view name;
  std::string_view method;
  std::string_view path;
  std::string_view summary;
  std::string arguments;  // Both are shapes. The path's arguments are strings unless they are listed.
  std::string answer;
  Result<Json> (*run)(Call&) = nullptr;
  Mail mail = Mail::none;
  std::string_view media_type = "message/rfc822";  // Of that body.
};

std::span<const Operation> all_operations();
const Operation* find_operation(std::string_view name);

// An error as clients see it.
unsigned http_status_of(Errc code);
Json error_as_json(const Error& error);
std::optional<Error> error_from_json(const Json& answer);

}  // namespace restante::admin
