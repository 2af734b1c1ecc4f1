#pragma once

#include <string>
#include <vector>

#include "io/object_store.h"

namespace restante::embedded {

// Chunk addresses, in hex.
struct Reconciliation {
  std::vector<std::string> stray;  // They have a file, and nothing names them.
  std::vector<std::string>
      miscounted;                    // Their count of references is not the number of objects that have them.
  std::vector<std::string> missing;  // Objects have them, but they have no file.
};

// What the embedded store offers beyond the port.
class Store : public ObjectStore {
 public:
  // Compares the files of the chunks whose address ends in the hex digit `part` with their references. With
  // `repair` it corrects the counts and has stray files removed. Safe beside any other work.
  virtual Result<Reconciliation> reconcile_chunks(std::uint8_t part, bool repair) = 0;
  static constexpr std::uint8_t parts = 16;
};

}  // namespace restante::embedded
