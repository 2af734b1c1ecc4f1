#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// One zstd frame, with its checksum. Neither call suspends.
namespace restante::codec {

std::string compress(std::string_view bytes);
std::optional<std::string> decompress(std::string_view frame,
                                      std::size_t max_bytes);  // None if it is damaged.

}  // namespace restante::codec
