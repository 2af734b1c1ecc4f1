#pragma once

#include "core/sieve/definition.h"

namespace restante::sieve {

// Gives `node` the statement's tags and arguments, as its definition has them. `where` follows along, so that
// it says what an error is about.
Result<void> bind_arguments(const Statement& statement, const Scope& scope, Node& node, Position& where);

// Errc::invalid unless the script has asked for it. Fine for none.
Result<void> check_required(const Scope& scope, std::string_view capability, std::string_view what);

}  // namespace restante::sieve
