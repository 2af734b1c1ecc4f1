#pragma once

#include <functional>

#include "core/admin/client.h"
#include "core/embedded/access.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

using admin::Json;

// Runs `body` with the admin API of the server that the settings name, or else with one of its own on their
// store, so that no server has to be running.
Result<void> with_api(const Settings& settings, const std::function<Result<void>(admin::Client&)>& body,
                      embedded::Role role = embedded::Role::command);
// The same for one call.
Result<Json> call_api(const Settings& settings, std::string_view operation, const Json& arguments,
                      embedded::Role role = embedded::Role::command);

// Prints an answer as JSON or with `print`, or else its error, and returns the exit status.
int report(const Result<Json>& answer, bool as_json, const std::function<void(const Json&)>& print = nullptr);
// A field of an answer, for a line of output. Strings have no quotes.
std::string plain(const Json& value);

// All of standard input, before any store is held. Errc::too_large if it cannot be a message within `limit`.
Result<std::string> read_mail(const Settings& settings, std::uint64_t limit);

}  // namespace restante::program
