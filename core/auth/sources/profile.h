#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/ip_address.h"
#include "io/network.h"

namespace restante::auth {

// What a source has on a user, by Dovecot's names: the extra fields of a passwd-file, the columns of a query,
// or attributes. Unknown ones are ignored.
using Fields = std::map<std::string, std::string, std::less<>>;

struct Profile {
  struct Networks {
    bool contains(const Endpoint& peer) const;

    std::vector<Subnet> subnets;
    bool has_local = false;  // Clients without an address, as on a Unix socket.
  };

  // A field that cannot be read becomes the `flaw`. `default_scheme` is for a hash that names none.
  static Profile of(const std::string& name, const Fields& fields, std::string_view default_scheme);

  // Errc::denied, with the reason, whatever the password.
  Result<void> admit(const Endpoint& peer, std::string_view service) const;

  std::string account;
  std::string hash;                          // With its scheme. Empty if there is none.
  std::string bind_name;                     // Without a hash, the source checks passwords under this.
  std::optional<std::uint64_t> quota_bytes;  // Without these, the account's own count.
  std::optional<std::uint64_t> quota_messages;
  bool may_log_in = true;
  bool takes_mail = true;
  std::vector<Networks> networks;               // A client must be in each.
  std::set<std::string, std::less<>> services;  // Empty for all.
  std::string flaw;     // Then logins fail for the time being, and mail goes on unless `account` is empty.
  std::string version;  // Changes with whatever lets the user log in.
};

// Such as "5G". A number alone is so many `unit`s.
Result<std::uint64_t> parse_amount(std::string_view text, std::uint64_t unit = 1);

// The words of a list that has commas or white space between them.
std::vector<std::string> split_list(std::string_view text);

}  // namespace restante::auth
