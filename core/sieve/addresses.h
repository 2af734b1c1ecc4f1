#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/result.h"

namespace restante::sieve {

struct Address {
  std::string spec() const;        // With quotes if it needs them.
  std::string for_header() const;  // With its name.

  std::string name;
  std::string local;  // Without quotes.
  std::string domain;
};

struct AddressList {
  std::vector<Address> sound;
  bool has_malformed = false;
};

AddressList addresses_in(std::string_view value);  // Of a field, without the names of groups.
// One that mail can be sent to or from, as a script writes it. Errc::invalid.
Result<Address> parse_address(std::string_view text);
Address split_path(std::string_view path);  // Of the envelope, where it may lack a domain.

}  // namespace restante::sieve
