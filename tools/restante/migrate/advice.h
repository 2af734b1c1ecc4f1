#pragma once

#include <set>

#include "core/migrate/dovecot/installation.h"
#include "core/migrate/naming.h"
#include "tools/restante/config/settings.h"

namespace restante::program {

// What an operator has to set up, so that clients and the MTA notice no change.
struct Advice {
  // `dovecot` is null for a server on another machine. The store is that of `settings`.
  static Result<Advice> of(migrate::dovecot::Installation* dovecot, const migrate::OldNaming& naming,
                           const Settings& settings);

  std::string configuration;
  std::vector<std::string> for_postfix;  // Commands.
  std::vector<std::string> gaps;         // What has no counterpart.
};

}  // namespace restante::program
