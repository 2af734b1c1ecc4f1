#pragma once

#include "core/sieve/run.h"

// The commands and tests, a file for each kind, and what several of them share.
namespace restante::sieve {

using Definitions = std::vector<Definition>;

Definitions control_definitions();
Definitions include_definitions();
Definitions header_definitions();
Definitions date_definitions();
Definitions body_definitions();
Definitions variable_definitions();
Definitions flag_definitions();
Definitions filing_definitions();
Definitions handover_definitions();
Definitions vacation_definitions();
Definitions notify_definitions();
Definitions editheader_definitions();
Definitions situation_definitions();
Definitions score_definitions();

// RFC 5260, section 6.
Tags index_tags(std::string_view capability);
Result<void> check_index(const Node& node, const Scope& scope);
// The fields with these names, or with :index the one that it picks.
Result<std::vector<Header::Field>> chosen_fields(Run& run, const Node& node, const Header& header,
                                                 std::span<const std::string> names);

Result<void> check_variable_name(std::string_view name);
Result<void> check_variable_target(const Node& node, const Scope& scope);  // Its first argument.
Tags modifier_tags();
// Sets the variable that the node's first argument names, after the node's modifiers.
Result<void> assign(Run& run, const Node& node, std::string value);

// Split at spaces, without repeats, and without what IMAP could not store.
std::vector<std::string> flags_in(std::span<const std::string> lists);

Tags filing_tags(std::string_view companion);
Result<Filing> filing_of(Run& run, const Node& node, const Value& mailbox,
                         std::vector<std::string> usual_flags);

Result<void> check_address(std::string_view text);

}  // namespace restante::sieve
