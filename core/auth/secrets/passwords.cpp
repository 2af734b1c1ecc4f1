#include "core/auth/secrets/passwords.h"

#include <argon2.h>
#include <fmt/format.h>

#include "core/auth/secrets/schemes.h"
#include "io/scheduler.h"

namespace restante::auth {
namespace {

constexpr std::size_t max_password_bytes = 1024;
constexpr std::size_t max_remembered = 100'000;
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

Result<void> PasswordChecker::check(const Claimant& claimant, std::string_view password,
                                    const std::string& hash) {
  const auto pair = chunks::Address::of(fmt::format("{}{}:{}{}", pepper_, hash.size(), hash, password));
  if (matched_.contains(pair)) return {};
  FairLine::Turn turn(hashing_);
  TRY(turn.wait(claimant));
  if (matched_.contains(pair)) return {};
  const Matcher matches = TRY(parse_hash(hash));
  if (!check_password(password) || !TRY(offload([&] { return matches(std::string(password)); }))) {
    return fail(Errc::denied, "the password is wrong");
  }
  if (matched_.size() == max_remembered) matched_.erase(matched_.begin());
  matched_.insert(pair);
  return {};
}

Result<void> PasswordChecker::take_as_long(const Claimant& claimant) {
  FairLine::Turn turn(hashing_);
  TRY(turn.wait(claimant));
  TRY(hash_password("of nobody", cost_, random_));
  return {};
}

}  // namespace restante::auth
