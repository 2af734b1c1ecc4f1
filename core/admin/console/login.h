#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/chunks/address.h"
#include "io/clock.h"

namespace restante::admin::console {

// One login to the console. Its cookie is "END.ID.SIGNATURE", signed with a key that is derived from the
// token. So no server stores it, each that has the token can check it, and it is void once the token is gone.
class Login {
 public:
  Login(std::string_view token, std::uint64_t id, WallTime end);
  // Nothing unless `cookie` was made with that token, and has not ended.
  static std::optional<Login> from_cookie(std::string_view cookie, std::string_view token, WallTime now);

  std::string cookie() const;
  std::string id() const;
  WallTime end() const { return end_; }

  // Valid for this login and this `purpose` only. The cookie alone is not enough to compute it.
  std::string sign(std::string_view purpose, std::string_view text = "") const;

 private:
  std::string claim() const;

  chunks::Address key_;
  std::uint64_t id_;
  WallTime end_;
};

}  // namespace restante::admin::console
