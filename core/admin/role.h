#pragma once

#include <cstdint>
#include <string_view>

#include "core/mail/history/event.h"

namespace restante::admin {

// Each may do all that those before it may.
enum class Role : std::uint8_t { none, read, support, full };

constexpr std::string_view name_of(Role role) {
  return std::array{"none", "read", "support", "full"}.at(std::to_underlying(role));
}

// Who asks for an operation.
struct Caller {
  Role role = Role::none;
  mail::Actor actor;
};

}  // namespace restante::admin
