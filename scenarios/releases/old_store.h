#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/codec/record.h"
#include "io/kv.h"

namespace restante::scenarios {

// The data directory of a release's fixture.
struct OldStore {
  static constexpr const char* directory = "/data";
  static auto fields(auto& self) { return std::tie(self.files, self.records); }

  std::map<std::string, std::optional<std::string>> files;  // A directory has no bytes.
  std::map<std::string, std::string> records;               // Of the LMDB in "objects".
};

struct OldStores {
  static constexpr codec::Format format{"stores of all releases", 1};
  static auto fields(auto& self) { return std::tie(self.by_release); }

  std::map<std::string, OldStore> by_release;
};

}  // namespace restante::scenarios
