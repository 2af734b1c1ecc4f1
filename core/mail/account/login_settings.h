#pragma once

#include <map>
#include <string>
#include <tuple>

#include "io/clock.h"

namespace restante::mail {

struct AppPassword {
  static auto fields(auto& self) { return std::tie(self.digest, self.made); }
  bool operator==(const AppPassword&) const = default;

  std::string digest;
  WallTime made;
};

// What decides a login beside the password, for a user of any source. It is kept with the password.
struct LoginSettings {
  static auto fields(auto& self) { return std::tie(self.is_disabled, self.app_passwords); }
  bool operator==(const LoginSettings&) const = default;

  bool is_disabled = false;
  std::map<std::string, AppPassword> app_passwords;  // By label.
};

}  // namespace restante::mail
