#pragma once

#include <string_view>

#include "core/admin/operation.h"
#include "core/admin/service.h"

// What the API and the console both record of their clients.
namespace restante::admin {

// With a new id for this one request.
Caller caller_from(Service& service, const Endpoint& peer, Role role, std::string_view protocol);

// Unless the operation is one that the read role may call.
void log_request(Service& service, const Endpoint& peer, const Caller& caller, const Operation& operation,
                 std::string_view path, const Result<Json>& result);
void log_wrong_token(Service& service, const Endpoint& peer);  // The filter for fail2ban matches this.
Error log_unfit_tokens(Service& service, const Error& cause);  // Returns what a stranger may be told.

}  // namespace restante::admin
