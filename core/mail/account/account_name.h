#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/result.h"

namespace restante::mail {

// The one spelling that the directory knows: Unicode's NFKC with case folded.
// Errc::invalid, with the reason, for what cannot name an account.
Result<std::string> canonical_account_name(std::string_view name);
Result<std::string> canonical_domain(std::string_view domain);

std::string_view domain_of(std::string_view name);  // Empty for a bare name.

// "kim+list@example.org" is "kim@example.org" and "+list".
std::pair<std::string, std::string> split_detail(std::string_view address);
std::string with_detail(std::string name, std::string_view detail);

// An international domain has two spellings, in Unicode and with "xn--". A name is stored as it was first
// given, and found by either. These take a canonical name, or "@domain".
std::vector<std::string> spellings_of(const std::string& name);  // The given one first.
std::string in_ascii(const std::string& name);                   // The spelling to compare by.

}  // namespace restante::mail
