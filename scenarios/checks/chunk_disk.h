#pragma once

#include <string>
#include <string_view>

#include "core/chunks/address.h"
#include "sim/host.h"

namespace restante::scenarios {

// A look at a chunk store behind its back, which no fault can disturb and which does not suspend.
class ChunkDisk {
 public:
  ChunkDisk(sim::Host& host, std::string root) : host_(host), root_(std::move(root)) {}

  sim::Host& host() const { return host_; }
  const std::string& root() const { return root_; }

  // Each is null if there is none.
  sim::FileSystem::NodeRef environment() const;  // Under its live name.
  sim::FileSystem::NodeRef file_of(const chunks::Address& address) const;

  bool has_sound_file(const chunks::Address& address, std::string_view bytes) const;
  bool has_sound_record(const chunks::Address& address, std::string_view bytes) const;  // That is durable.
  bool has_any_environment() const;                                                     // Under any name.

  // Sets a record as another program would, durably.
  void plant_record(std::string key, std::string value) const;
  // Changes or loses the chunk's file, for good.
  void rot_file(const chunks::Address& address, Random& random) const;

 private:
  std::string path_of(const chunks::Address& address) const;

  sim::Host& host_;
  std::string root_;
};

}  // namespace restante::scenarios
