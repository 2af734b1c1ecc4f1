#pragma once

#include <map>
#include <memory>

#include "core/auth/options.h"
#include "core/auth/tokens/jwt.h"
#include "io/ports.h"
#include "io/sync.h"

namespace restante::auth {

// Checks OAuth's bearer tokens for one loop. Calls may suspend.
class Tokens : Pinned {
 public:
  Tokens(const Ports& ports, const Options& options) : ports_(ports), options_(options) {}

  // Whose it is. Errc::denied, with the reason; any other error means that the provider could not tell.
  Result<std::string> name_in(const std::string& token);
  Result<void> probe();

 private:
  struct Introspection {
    std::string claims;
    Instant asked;
  };

  bool has_keys() const { return options_.oauth.keys_url || !options_.oauth.keys_file.empty(); }
  Result<std::string> open_jwt(const std::string& token);
  Result<void> load_keys(Instant since);
  Result<KeySet> read_keys();
  Result<std::string> introspect(const std::string& token);

  Ports ports_;
  const Options& options_;
  Mutex loading_;
  std::shared_ptr<const KeySet> keys_;
  std::optional<Instant> keys_asked_;  // When the last try began,
  Result<void> keys_loaded_;           // and how it has ended.
  Instant keys_expire_;
  std::map<chunks::Address, Introspection> introspections_;  // Of tokens that were good.
};

}  // namespace restante::auth
