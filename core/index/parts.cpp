#include "core/index/parts.h"

#include <algorithm>
#include <array>

namespace restante::index {
namespace {
constexpr std::array codecs = {terms_codec,  postings_codec, lengths_codec,
                               stored_codec, ids_codec,      deletes_codec};
}

std::span<const Codec> all_codecs() { return codecs; }

const Codec* find_codec(std::string_view name) {
  const auto* const found = std::ranges::find(codecs, name, &Codec::name);
  return found == codecs.end() ? nullptr : found;
}

bool is_part_name(std::string_view part) {
  return part == "columns" || part == "points" || std::ranges::count(codecs, part, &Codec::part) > 0;
}

}  // namespace restante::index
