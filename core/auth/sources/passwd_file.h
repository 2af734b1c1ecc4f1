#pragma once

#include <map>
#include <set>
#include <string>

#include "core/auth/sources/source.h"
#include "core/chunks/address.h"
#include "io/ports.h"
#include "io/sync.h"

namespace restante::auth {

// Dovecot's passwd-file: "name:hash:uid:gid:gecos:home:shell:extra fields", of which all but the name may be
// left out. A change counts within a second.
class PasswdFile final : public Source {
 public:
  struct Contents {
    // Errc::invalid only for what spoils the whole file.
    static Result<Contents> parse(std::string_view text, std::string_view default_scheme);

    std::map<std::string, Found> users;
    std::set<std::string, std::less<>> domains;
    std::vector<std::string> nameless;  // What is wrong with each line that is nobody's.
  };

  PasswdFile(const Ports& ports, std::string path, std::string default_scheme)
      : ports_(ports), path_(std::move(path)), default_scheme_(std::move(default_scheme)) {}

  std::string name() const override { return path_; }
  Result<Found> find_user(const Question& question) override;
  Result<bool> has_domain(const Question& question) override;
  bool has_domains_by_accounts() const override { return true; }
  Result<std::vector<std::string>> list_flaws() override;

 private:
  Result<void> refresh();

  Ports ports_;
  std::string path_;
  std::string default_scheme_;
  Mutex reading_;
  Instant fresh_until_;
  chunks::Address address_;
  Contents contents_;
};

}  // namespace restante::auth
