#pragma once

#include "core/transfer/backup/pack_file.h"

namespace restante::transfer {

// A set of millions of addresses: sorted runs whose lengths are powers of two, so no insertion moves them
// all.
class Marks {
 public:
  using Run = std::vector<chunks::Address>;

  bool contains(const chunks::Address& address) const;
  Run with_prefix(AddressPrefix prefix) const;
  const std::vector<Run>& runs() const { return runs_; }

  void add(const Run& addresses);

 private:
  std::vector<Run> runs_;
};

}  // namespace restante::transfer
