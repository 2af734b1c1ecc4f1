#pragma once

#include <memory>
#include <vector>

#include "core/auth/options.h"
#include "core/auth/sources/source.h"
#include "core/auth/tokens/tokens.h"
#include "io/ports.h"

namespace restante::auth {

// The configured sources, in their order. The first that knows a name owns it, so one that cannot tell fails
// the call, with Errc::unavailable. Each is asked for both spellings of an international domain.
class Sources : Pinned, public std::enable_shared_from_this<Sources> {
 public:
  struct Listed {
    std::shared_ptr<Source> source;  // Null if none knows the name.
    Source::Found profile;
  };

  Sources(const Ports& ports, Options options);  // Only with std::make_shared().

  const Options& options() const { return options_; }
  Tokens& tokens() { return tokens_; }

  bool empty() const { return sources_.empty(); }
  Result<Listed> find_user(const Question& question);
  Result<std::vector<std::string>> find_alias(const Question& question);
  // With `owner`, of a bare name: only if that speaks against taking the name for an address in that domain.
  Result<bool> has_domain(const Question& question, const Source* owner = nullptr);

  // Fails unless the passwd-file can be read. It asks no database, which may come up later.
  Result<void> check_file();
  Result<void> probe();                           // Puts each of its questions to each source.
  Result<void> probe_all();                       // The provider of tokens too.
  Result<std::vector<std::string>> list_flaws();  // See Source.
  void keep_fresh();                              // Until the fiber is cancelled.

 private:
  Options options_;
  Tokens tokens_;
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace restante::auth
