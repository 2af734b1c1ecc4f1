#pragma once

#include <map>

#include "core/auth/passwords.h"
#include "core/auth/source.h"
#include "io/ports.h"

namespace restante::auth {

// Dovecot's passwd-file: "name:hash", and then fields that mean nothing here. A change counts within a
// second.
class PasswdFile final : public Source {
 public:
  PasswdFile(const Ports& ports, std::string path, PasswordChecker& checker)
      : ports_(ports), path_(std::move(path)), checker_(checker) {}

  Result<bool> knows(const std::string& name) override;
  Result<bool> has_names_in(std::string_view domain) override;
  Result<void> verify(const Claimant& claimant, std::string_view secret) override;
  Result<std::string> version_of(const std::string& name) override;

  struct Entry {
    std::string hash;
    std::string restriction;  // An extra field that would limit logins, and so forbids them.
  };
  using Entries = std::map<std::string, Entry>;

 private:
  Result<void> refresh();

  Ports ports_;
  std::string path_;
  PasswordChecker& checker_;
  Mutex reading_;
  Instant fresh_until_;
  chunks::Address content_;
  Entries entries_;
  std::set<std::string, std::less<>> domains_;
};

}  // namespace restante::auth
