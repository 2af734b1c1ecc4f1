#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

namespace restante::chunks::peers {

// Another node, as an operator is shown it.
struct PeerStatus {
  static auto fields(auto& self) {
    return std::tie(self.name, self.is_witness, self.committed_chunks, self.findings, self.trouble);
  }

  std::string name;
  bool is_witness = false;
  std::uint64_t committed_chunks = 0;
  std::map<std::string, std::uint64_t> findings;
  std::string trouble;  // Why the last visit failed.
};

}  // namespace restante::chunks::peers
