#pragma once

#include <string>

#include "core/admin/console/visit.h"
#include "core/admin/html.h"

namespace restante::admin::console {

// Each page is some cards. Those of one account get the answer of get_account.
Html find_page(Visit& visit);
Html account_page(Visit& visit, const Json& account);
Html script_page(Visit& visit, const Json& account);
Html history_page(Visit& visit, const Json& account);
Html trace_page(Visit& visit, const Json& account);
Html undo_page(Visit& visit, const Json& account);

// Each makes the change that a form asks for, and returns the address of the page that tells the outcome.
std::string submit_password(Visit& visit);
std::string submit_disabled(Visit& visit);
std::string submit_kick(Visit& visit);
std::string submit_quota(Visit& visit);
std::string submit_undo(Visit& visit);

std::string failure_in_words(const Error& error);  // Of such a change.

}  // namespace restante::admin::console
