#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/console/pages.h"
#include "core/auth/sources/profile.h"
#include "io/text.h"

namespace restante::admin::console {
namespace {

// `typed` is shown in the form again if the change has failed.
std::string back_to_account(const Visit& visit, const std::string& card, const Result<Json>& result,
                            const std::string& if_done, const Fields& typed = {}) {
  if (result) return visit.address_with({card, if_done}, "account", {});
  return visit.address_with({card, failure_in_words(result.error()), true}, "account", typed);
}

// A number alone would be bytes, and who types "5" does not mean to make all mail bounce.
Result<std::string> in_bytes(std::string_view size) {
  if (size.empty() || size == "0") return std::string(size);
  const Result<std::uint64_t> bytes = auth::parse_amount(size);
  if (bytes && !is_digit(size.back())) return std::to_string(*bytes);
  return fail(Errc::invalid, "the size must be a whole number with a unit, such as 500M or 5G");
}

Result<Json> change_quota(Visit& visit) {
  const std::string bytes = TRY(in_bytes(trim(visit.field("bytes"))));
  const std::string messages(trim(visit.field("messages")));
  if (bytes.empty() && messages.empty()) return fail(Errc::invalid, "give at least one new limit");
  return visit.call("set_quota", {{"name", visit.account()}, {"bytes", bytes}, {"messages", messages}});
}

}  // namespace

std::string failure_in_words(const Error& error) {
  return fmt::format(
      "{}: {}.",
      error.code == Errc::outcome_unknown ? "This may or may not have been done" : "That has failed",
      error.message);
}

std::string submit_password(Visit& visit) {
  const Result<Json> result = visit.field("password") == visit.field("again")
                                  ? visit.call("set_password", visit.fields())
                                  : fail(Errc::invalid, "the two passwords differ");
  return back_to_account(visit, "login", result, "The password is reset, and the user's sessions are ended.");
}

std::string submit_disabled(Visit& visit) {
  return back_to_account(visit, "login", visit.call("set_disabled", visit.fields()),
                         visit.field("disabled") == "true"
                             ? "Logins are disabled, and the user's sessions are ended. Mail still arrives."
                             : "Logins are allowed again.");
}

std::string submit_kick(Visit& visit) {
  return back_to_account(visit, "sessions", visit.call("kick"),
                         "The sessions on all servers are ended. The user can log in again.");
}

std::string submit_quota(Visit& visit) {
  return back_to_account(visit, "quota", change_quota(visit), "The quota is changed.",
                         {{"bytes", visit.field("bytes")}, {"messages", visit.field("messages")}});
}

}  // namespace restante::admin::console
