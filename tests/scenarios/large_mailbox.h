#pragma once

#include <cstdint>

namespace restante {

#ifdef __SANITIZE_ADDRESS__
inline constexpr std::uint32_t large_mailbox =
    10'000;  // The release build has the full size, which would take minutes here.
#else
inline constexpr std::uint32_t large_mailbox = 200'000;
#endif

}  // namespace restante
