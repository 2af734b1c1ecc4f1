#include "core/admin/operation.h"

#include <nlohmann/json.hpp>

#include "core/admin/call.h"

namespace restante::admin {
namespace {

struct ErrorName {
  Errc code;
  std::string_view name;
  unsigned status;
};

// Not 503 for an unknown outcome, since proxies and clients repeat a request that got that.
constexpr std::array<ErrorName, 19> error_names = {{
    {Errc::not_found, "not_found", 404},
    {Errc::exists, "exists", 409},
    {Errc::conflict, "conflict", 409},
    {Errc::invalid, "invalid", 400},
    {Errc::too_large, "too_large", 413},
    {Errc::no_space, "no_space", 507},
    {Errc::over_quota, "over_quota", 507},
    {Errc::corrupt, "corrupt", 500},
    {Errc::unsupported, "unsupported", 500},
    {Errc::busy, "busy", 503},
    {Errc::denied, "denied", 403},
    {Errc::no_account, "gone", 410},
    {Errc::timed_out, "timed_out", 503},
    {Errc::cancelled, "cancelled", 503},
    {Errc::io, "io", 500},
    {Errc::unavailable, "unavailable", 503},
    {Errc::outcome_unknown, "outcome_unknown", 500},
    // These two share a name with one above, which is what a client takes them for.
    {Errc::closed, "unavailable", 503},
    {Errc::refused, "denied", 403},
}};
static_assert(error_names.size() == std::to_underlying(Errc::refused) + 1);

// What a help desk needs. None of it removes mail or shows any.
constexpr std::array support_operations = {"list_history", "trace",      "preview_undo",
                                           "undo",         "get_script", "set_password",
                                           "set_disabled", "kick",       "set_quota"};

std::vector<Operation> collect_operations() {
  std::vector<Operation> all;
  for (const auto part : {account_operations, login_operations, address_operations, mailbox_operations,
                          message_operations, script_operations, history_operations, undo_operations,
                          job_operations, submission_operations, learning_operations, cluster_operations})
    std::ranges::move(part(), std::back_inserter(all));
  return all;
}

}  // namespace

Content Content::from(std::string_view bytes) {
  const auto next = [bytes]() mutable -> Result<std::string> {
    std::string piece(bytes.substr(0, 1UZ << 20));
    bytes.remove_prefix(piece.size());
    return piece;
  };
  return {bytes.size(), next};
}

Role Operation::role() const {
  if (std::ranges::count(support_operations, name) > 0) return Role::support;
  return changes() || mail != Mail::none ? Role::full : Role::read;
}

Json Operation::argument_shape() const {
  Json shape = Json::parse(arguments);
  for (std::string_view rest = path; take_until(rest, '{'), !rest.empty();)
    shape.emplace(take_until(rest, '}'), "string");
  return shape;
}

std::span<const Operation> all_operations() {
  static const std::vector<Operation> all = collect_operations();
  return all;
}

const Operation* find_operation(std::string_view name) {
  const auto found = std::ranges::find(all_operations(), name, &Operation::name);
  return found == all_operations().end() ? nullptr : &*found;
}

unsigned http_status_of(Errc code) { return std::ranges::find(error_names, code, &ErrorName::code)->status; }

Json error_as_json(const Error& error) {
  return {{"error", std::ranges::find(error_names, error.code, &ErrorName::code)->name},
          {"message", error.message}};
}

std::optional<Error> error_from_json(const Json& answer) {
  if (!answer.contains("error") || !answer.contains("message") || !answer["message"].is_string())
    return std::nullopt;
  const auto* const found =
      std::ranges::find_if(error_names, [&](const ErrorName& it) { return answer["error"] == it.name; });
  if (found == error_names.end()) return std::nullopt;
  return Error{found->code, answer["message"]};
}

}  // namespace restante::admin
