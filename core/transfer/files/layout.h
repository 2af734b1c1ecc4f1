#pragma once

#include "core/transfer/source.h"
#include "io/disk.h"

namespace restante::transfer {

// What a walk through a tree has seen of the programs that made it.
struct TreeSigns {
  bool is_dovecots = false;
  bool is_couriers = false;
  bool has_dotted_levels = false;  // As in Maildir++.
  std::map<std::size_t, std::size_t>
      endings;  // For folders by index, the length of an ".mbox" in their names.
};

// Turns names that follow the paths into those that the user knows.
void settle_names(Disk& disk, const TreeSigns& signs, Contents& contents);

}  // namespace restante::transfer
