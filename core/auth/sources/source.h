#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/auth/sources/profile.h"
#include "io/clock.h"
#include "io/port.h"

namespace restante::auth {

// Who gives a password.
struct Claimant {
  std::string name;
  std::string origin;  // See origin_of().
};

struct Question {
  std::string name;  // Canonical.
  std::string service;
  Instant since;         // An answer that is older will not do.
  bool may_wait = true;  // Else any earlier answer will do, and a newer one is fetched for the next time.
};

// A source of users beside the store's own. Calls may suspend, and any error that is not named here means
// that the source could not tell.
class Source : public Port {
 public:
  using Found = std::shared_ptr<const Profile>;  // Null if it has no such user.

  virtual std::string name() const = 0;  // For operators.
  virtual Result<Found> find_user(const Question& question) = 0;
  // The addresses that this one stands for, if any.
  virtual Result<std::vector<std::string>> find_alias(const Question& /*question*/) { return {}; }
  virtual Result<bool> has_domain(const Question& question) = 0;
  // Whether it has a domain just if it has accounts there. A database can list those of its bare names.
  virtual bool has_domains_by_accounts() const { return false; }
  // For a profile with a `bind_name`. Errc::denied unless `secret` proves it.
  virtual Result<void> verify(const Profile& /*profile*/, std::string_view /*secret*/, Instant /*since*/) {
    return fail(Errc::denied);
  }
  // Each user who could not log in, with the reason. Only a file can be asked for all its users.
  virtual Result<std::vector<std::string>> list_flaws() { return {}; }
  virtual void keep_fresh() {}  // Until the fiber is cancelled.
};

}  // namespace restante::auth
