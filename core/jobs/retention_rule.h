#pragma once

#include <optional>
#include <string>

#include "io/clock.h"

namespace restante::jobs {

// How long mail stays in the mailboxes of a special use. A domain's rule for a use wins over its rule for all
// uses, and both over the rule for all accounts.
struct RetentionRule {
  std::string use;              // Such as "Trash". Empty for all.
  std::string domain;           // Canonical, and in ASCII. Empty for all accounts.
  std::optional<Duration> age;  // None keeps the mail.
};

}  // namespace restante::jobs
