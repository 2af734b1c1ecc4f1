#pragma once

#include <map>
#include <set>

#include "core/sieve/strings.h"

namespace restante::sieve {

// Those that one script sees (RFC 5229 and 6609). Names are in lower case.
class Variables {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  Variables(Values& globals, std::size_t most_bytes) : globals_(globals), most_bytes_(most_bytes) {}

  std::string_view get(std::string_view name) const;  // Empty if it has not been set.
  Result<void> set(std::string_view name, std::string_view value);
  Result<void> make_global(const std::string& name);
  void set_matches(std::vector<std::string> values) { matches_ = std::move(values); }

 private:
  bool take_global(std::string_view& name) const {
    return take_prefix(name, global_prefix) || global_names_.contains(name);
  }

  Values& globals_;
  std::size_t most_bytes_;  // Of a value.
  Values own_;
  std::set<std::string, std::less<>> global_names_;
  std::vector<std::string> matches_;
};

}  // namespace restante::sieve
