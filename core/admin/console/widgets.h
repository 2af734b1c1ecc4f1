#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/admin/console/fields.h"
#include "core/admin/html.h"
#include "core/admin/shape.h"

// The small parts of the console's pages.
namespace restante::admin::console {

using Rows = std::vector<std::vector<Html>>;

std::string text_in(const Json& object, const char* name);  // Empty if it is missing or null.
std::uint64_t number_in(const Json& object, const char* name);

Html time_of(std::string_view rfc3339);

Html isolated(std::string_view text);  // A user's text, whose direction must not spill into its neighbours.
Html link(std::string_view address, const Html& label, bool is_current = false);
Html hint(const Html& text);
Html badge(std::string_view text, std::string_view tone = "quiet");  // Or "good" or "bad".
Html success(std::string_view text);
Html alert(std::string_view text);
Html or_why_not(const Result<Html>& content);
Html facts(const std::vector<std::pair<std::string_view, Html>>& named);
Html stacking(const Html& table);  // On a phone, each row becomes a block without headings.

// Each shows its value in `values`. `more` is further attributes, and is trusted.
Html text_field(std::string_view label, const std::string& name, const Fields& values,
                std::string_view more = "");
Html checkbox(std::string_view label, const std::string& name, const Fields& values);
Html hidden_fields(const Fields& fields);
Html button(std::string_view label, bool is_main = false);
// One that changes nothing.
Html query_form(std::string_view page, const Fields& hidden, const Html& content);

}  // namespace restante::admin::console
