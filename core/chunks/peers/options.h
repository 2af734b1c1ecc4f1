#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/network.h"

namespace restante::chunks::peers {

inline constexpr std::size_t max_nodes = 256;

struct Options {
  std::vector<Endpoint> nodes;     // All of them, this one too. The same on each, in any order.
  std::optional<Endpoint> name;    // Which of them this one is; else `listen`.
  std::optional<Endpoint> listen;  // Else `name`.
  std::string key_file;
  std::size_t group_size = 7;
  // The one switch. With it, a node may shed, and one that lacks a chunk of its group stays a witness.
  bool allows_shedding = true;

  Duration round = 1min;
  Duration distrust = 24h;  // After a failed audit.
  Duration patience = 30s;
};

}  // namespace restante::chunks::peers
