#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// What browsers send: forms, queries and cookies.
namespace restante::admin::console {

using Fields = std::map<std::string, std::string>;

// Of a form's body or a query. Unlike in the API, "+" is a space. Of a name that repeats, the first counts.
Fields parse_fields(std::string_view text);
std::string value_in(const Fields& fields, const std::string& name);  // Empty if it is missing.
// Such as "/console/account?name=kim", which is safe in a header. It leaves empty values out.
std::string address_of(std::string_view page, const Fields& fields = {});

// The first few values of that name in a Cookie field. Another port of the host can set a rival cookie.
std::vector<std::string_view> cookies_named(std::string_view name, std::string_view field);

}  // namespace restante::admin::console
