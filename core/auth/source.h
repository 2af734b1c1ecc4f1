#pragma once

#include <string>

#include "io/port.h"
#include "io/result.h"

namespace restante::auth {

// Who gives a password.
struct Claimant {
  std::string name;
  std::string origin;  // See origin_of().
};

// A source of users beside the store's own. Names are canonical. Calls may suspend, and any error that is not
// named here means that the source could not tell.
class Source : public Port {
 public:
  virtual Result<bool> knows(const std::string& name) = 0;
  virtual Result<bool> has_names_in(std::string_view domain) = 0;
  // For a name that it knows. Errc::denied unless `secret` proves it.
  virtual Result<void> verify(const Claimant& claimant, std::string_view secret) = 0;
  // Changes whenever what lets the user log in does. Empty for a name that it does not know.
  virtual Result<std::string> version_of(const std::string& name) = 0;
};

}  // namespace restante::auth
