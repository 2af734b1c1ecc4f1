#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "io/text.h"

namespace restante::repair {

// An object's name, as KIND/ID or KIND/ID/NUMBER.
struct ObjectName {
  explicit ObjectName(std::string_view text) : kind(text.substr(0, text.find('/'))) {
    text.remove_prefix(std::min(kind.size() + 1, text.size()));
    id = text.substr(0, text.find('/'));
    has_number = id.size() < text.size();
    if (has_number) number = parse_number<std::uint32_t>(text.substr(id.size() + 1));
  }

  std::string_view kind;
  std::string_view id;
  bool has_number = false;
  std::optional<std::uint32_t> number;
};

// Of the data pool. Where one Ceph pool serves as both, a listing of the other shows it too.
inline bool is_payload(std::string_view name) {
  return name.starts_with("blob/") || name.starts_with("pack/") || name.starts_with("index/");
}

}  // namespace restante::repair
