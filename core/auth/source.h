#pragma once

#include <string>

#include "io/port.h"
#include "io/result.h"

namespace restante::auth {

// A source of users beside the store's own. Names are canonical. Calls may suspend, and any error that is not
// named here means that the source could not tell.
class Source : public Port {
 public:
  virtual Result<bool> knows(const std::string& name) = 0;
  // For a name that it knows. Errc::denied unless `secret` proves it.
  virtual Result<void> verify(const std::string& name, std::string_view secret) = 0;
};

}  // namespace restante::auth
