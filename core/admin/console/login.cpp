#include "core/admin/console/login.h"

#include <fmt/format.h>

#include "core/admin/tokens.h"
#include "io/text.h"

namespace restante::admin::console {

Login::Login(std::string_view token, std::uint64_t id, WallTime end)
    : key_(chunks::Address::hash(fmt::format("restante console\n{}", token))), id_(id), end_(end) {}

std::optional<Login> Login::from_cookie(std::string_view cookie, std::string_view token, WallTime now) {
  std::string_view rest = cookie;
  const auto end = parse_number<std::uint64_t>(take_until(rest, '.'), 16);
  const auto id = parse_number<std::uint64_t>(take_until(rest, '.'), 16);
  if (!end || !id || *end > INT64_MAX) return std::nullopt;
  const Login login(token, *id, WallTime(Duration(static_cast<std::int64_t>(*end))));
  if (login.end_ <= now || !is_same_secret(login.cookie(), cookie)) return std::nullopt;
  return login;
}

std::string Login::cookie() const { return claim() + '.' + sign("cookie"); }
std::string Login::id() const { return fmt::format("{:016x}", id_); }
std::string Login::claim() const { return fmt::format("{:x}.{}", end_.time_since_epoch().count(), id()); }

std::string Login::sign(std::string_view purpose, std::string_view text) const {
  return chunks::Address::keyed(key_, {purpose, "\n", claim(), "\n", text}).hex();
}

}  // namespace restante::admin::console
