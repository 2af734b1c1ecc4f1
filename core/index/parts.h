#pragma once

#include <span>

#include "core/index/frame.h"

namespace restante::index {

// The registry of codecs. Each encodes one part of a segment.
struct Codec {
  std::string_view part;
  std::string_view name;
  FileType type;
};

inline constexpr Codec terms_codec{"terms", "restante.terms", {"RIXT", 1}};
inline constexpr Codec postings_codec{"postings", "restante.postings", {"RIXP", 1}};
inline constexpr Codec lengths_codec{"lengths", "restante.lengths", {"RIXL", 1}};
inline constexpr Codec stored_codec{"stored", "restante.stored", {"RIXS", 1}};
inline constexpr Codec ids_codec{"ids", "restante.ids", {"RIXI", 1}};
inline constexpr Codec deletes_codec{"deletes", "restante.deletes", {"RIXD", 1}};

std::span<const Codec> all_codecs();
const Codec* find_codec(std::string_view name);
bool is_part_name(std::string_view part);  // Also of those that have no codec yet.

}  // namespace restante::index
