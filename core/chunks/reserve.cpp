#include "core/chunks/reserve.h"

#include <fmt/core.h>

#include <algorithm>

namespace restante::chunks {

Result<std::uint64_t> Reserve::available() const {
  return std::max(TRY(disk_.free_bytes(directory_)), promised_) - promised_;
}

Result<void> Reserve::spend(std::uint64_t bytes, std::uint64_t keep_free,
                            const std::function<Result<void>()>& write) {
  if (bytes == 0) return write();
  if (const std::uint64_t free = TRY(available()); free < bytes + keep_free) {
    return fail(Errc::no_space, fmt::format("the disk of {} is full: {} bytes are free, {} are needed",
                                            directory_, free, bytes + keep_free));
  }
  promised_ += bytes;
  Result<void> written = write();
  promised_ -= bytes;
  return written;
}

}  // namespace restante::chunks
