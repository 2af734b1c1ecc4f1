#include "core/auth/passwords.h"

#include <argon2.h>

#include "io/scheduler.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_password_bytes = 1024;
constexpr std::uint32_t salt_bytes = 16;
constexpr std::uint32_t hash_bytes = 32;

}  // namespace

Result<void> check_password(std::string_view password) {
  if (password.empty()) return fail(Errc::invalid, "the password is empty");
  if (password.size() > max_password_bytes) return fail(Errc::invalid, "a password has at most 1024 bytes");
  if (password.contains('\0')) return fail(Errc::invalid, "the password holds NUL bytes, as UTF-16 does");
  return {};
}

Result<std::string> hash_password(std::string_view password, const HashCost& cost, Random& random) {
  TRY(check_password(password));
  const std::string salt = random.bytes(salt_bytes);
  std::string hash(argon2_encodedlen(cost.passes, cost.memory_kib, 1, salt_bytes, hash_bytes, Argon2_id),
                   '\0');
  const int status = offload([&] {
    return argon2id_hash_encoded(cost.passes, cost.memory_kib, 1, password.data(), password.size(),
                                 salt.data(), salt.size(), hash_bytes, hash.data(), hash.size());
  });
  if (status != ARGON2_OK) return fail(Errc::unavailable, argon2_error_message(status));
  hash.resize(hash.find('\0'));
  return hash;
}

Result<mail::User> Authenticator::log_in(std::string_view name, std::string_view password) {
  Result<mail::User> user = directory_.find(name);
  TRY(tolerate(Errc::not_found, user));
  const Mutex::Lock lock(hashing_);
  if (is_cancelled()) return fail(Errc::cancelled);
  if (!user) {
    TRY(hash_password("takes as long as a known name", cost_, random_));
    return fail(Errc::denied, "there is no such user");
  }
  const int status =
      offload([&] { return argon2id_verify(user->password_hash.c_str(), password.data(), password.size()); });
  if (status == ARGON2_VERIFY_MISMATCH) return fail(Errc::denied, "the password is wrong");
  if (status != ARGON2_OK) return fail(Errc::unavailable, argon2_error_message(status));
  return user;
}

}  // namespace restante::auth
