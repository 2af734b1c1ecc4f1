#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// One zstd frame, with its checksum. Neither call suspends.
namespace restante::codec {

std::string compress(std::string_view bytes, int level = 1);
// Without the checksum, for a caller that has its own.
std::string compress_unchecked(std::string_view bytes, int level);

std::optional<std::string> decompress(std::string_view frame,
                                      std::size_t max_bytes);  // None if it is damaged.

}  // namespace restante::codec
