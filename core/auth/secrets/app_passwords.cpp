#include "core/auth/secrets/app_passwords.h"

#include <algorithm>

#include "core/chunks/address.h"

namespace restante::auth {

// Small letters only, which are easy to type on a phone. 24 of them have 112 bits.
std::string draw_app_password(Random& random) {
  std::string password(24, 'a');
  for (char& letter : password) letter = static_cast<char>(random.between('a', 'z'));
  return password;
}

std::string digest_of_app_password(std::string_view password) {
  return std::string(chunks::Address::hash(password).view());
}

bool is_app_password(const mail::LoginSettings& login, std::string_view password) {
  const std::string digest = digest_of_app_password(password);
  return std::ranges::any_of(login.app_passwords, [&](const auto& it) { return it.second.digest == digest; });
}

}  // namespace restante::auth
