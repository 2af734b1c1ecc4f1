#include "core/chunks/peers/peer_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.h"

namespace restante::chunks::peers {
namespace {

std::string name_of(const Endpoint& node) { return node.is_unix() ? node.path : to_lower(node.text()); }

}  // namespace

Result<PeerList> PeerList::of(const Options& options) {
  if (options.nodes.size() > max_nodes)
    return fail(Errc::invalid, fmt::format("there may be {} nodes at most", max_nodes));
  PeerList peer_list;
  peer_list.group_size_ = options.group_size;
  for (const Endpoint& node : options.nodes) {
    const std::string name = name_of(node);
    peer_list.members_.push_back({name, node, Address::hash(name)});
  }
  std::ranges::sort(peer_list.members_, {}, &Member::name);
  if (const auto twin = std::ranges::adjacent_find(peer_list.members_, {}, &Member::name);
      twin != peer_list.members_.end())
    return fail(Errc::invalid, fmt::format("the node {} is listed twice", twin->name));

  const std::optional<Endpoint>& name = options.name ? options.name : options.listen;
  const auto own = std::ranges::find_if(
      peer_list.members_, [&](const Member& member) { return name && member.name == name_of(*name); });
  if (own == peer_list.members_.end()) {
    return fail(Errc::invalid, "say which of the listed nodes this one is, with --name or chunks.peers.name" +
                                   (name ? "; " + name->text() + " is none of them" : ""));
  }
  peer_list.self_ = static_cast<std::size_t>(own - peer_list.members_.begin());

  std::string terms = fmt::format("{} {}", options.group_size, options.allows_shedding);
  for (const Member& member : peer_list.members_) terms += member.id.view();
  peer_list.terms_ = Address::hash(terms);
  return peer_list;
}

bool PeerList::is_in_group(std::size_t member, const Address& address) const {
  const Address distance = members_[member].id ^ address;
  const auto is_nearer = [&](const Member& other) { return (other.id ^ address) < distance; };
  return std::cmp_less(std::ranges::count_if(members_, is_nearer), group_size_);
}

}  // namespace restante::chunks::peers
