#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/chunks/address.h"
#include "core/chunks/peers/options.h"

namespace restante::chunks::peers {

// The configured nodes. A node's id is the hash of its name, so all agree on every chunk's close group,
// whoever can be reached, and no node can choose its place.
class PeerList {
 public:
  struct Member {
    std::string name;
    Endpoint endpoint;
    Address id;
  };

  // Errc::invalid, saying what is wrong with the options.
  static Result<PeerList> of(const Options& options);

  const std::vector<Member>& members() const { return members_; }
  std::size_t self() const { return self_; }
  const Member& own() const { return members_[self_]; }
  std::size_t group_size() const { return group_size_; }

  // Whether that member is among the `group_size` whose ids are nearest by XOR.
  bool is_in_group(std::size_t member, const Address& address) const;
  // Equal between nodes that agree on the members, the group size and the switch.
  const Address& terms() const { return terms_; }

 private:
  std::vector<Member> members_;
  std::size_t self_ = 0;
  std::size_t group_size_ = 0;
  Address terms_;
};

}  // namespace restante::chunks::peers
