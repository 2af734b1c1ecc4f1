#pragma once

#include <cstdint>

namespace restante {

#ifdef __SANITIZE_ADDRESS__
// The release build has the full size, which would take minutes here.
inline constexpr std::uint32_t large_mailbox = 10'000;
#else
inline constexpr std::uint32_t large_mailbox = 200'000;
#endif

}  // namespace restante
