#pragma once

#include <string>
#include <string_view>

#include "io/result.h"

namespace restante::access {

// How IMAP clients and Sieve scripts write the names of mailboxes.
//
// A mailbox has a *name*, in UTF-8 with "/" between its parts. Its *path* is that name with any prefix. On
// the wire, the path has the configured separator and the client's encoding. "/" and that separator swap
// places, so no name is lost when an operator changes it. So do "#shared" and "#public", and their prefixes.
struct Naming {
  // Errors are refusals.
  Result<std::string> name_of(std::string_view wire) const;
  Result<std::string> decode(std::string_view wire) const;  // Into a path, or a pattern for paths.

  std::string path_of(const std::string& name) const;
  std::string encode(std::string_view path) const;   // As an astring.
  std::string shown(const std::string& name) const;  // As the user reads it.
  std::string show(const std::string& name) const { return encode(path_of(name)); }

  char separator = '/';
  bool inbox_prefix = false;
  bool utf8 = false;
  std::string_view shared_prefix = "#shared";
  std::string_view public_prefix = "#public";

 private:
  std::string swap_roots(std::string text) const;
};

}  // namespace restante::access
