#pragma once

#include <span>

#include "core/chunks/peers/link.h"
#include "core/chunks/peers/reputation.h"

namespace restante::chunks::peers {

// What the parts of one node share.
struct NodeState : Pinned {
  NodeState(const Ports& machine, ChunkStore& own_store, Options settings, PeerList members,
            const SigningKey& own_key, const Address& shared_key)
      : ports(machine),
        store(own_store),
        options(std::move(settings)),
        peer_list(std::move(members)),
        key(own_key),
        credentials{shared_key, {peer_list.own().name, key.public_key(), peer_list.terms()}},
        commitments(ports.clock, store, peer_list.own().name, key, options.round),
        reputation(ports, peer_list, options),
        incarnation(ports.random.next()) {}

  Ports ports;
  ChunkStore& store;
  Options options;
  PeerList peer_list;
  SigningKey key;
  Credentials credentials;
  CommitmentUpdater commitments;
  Reputation reputation;
  std::uint64_t incarnation;

  std::uint64_t room_set_aside = 0;
  // Sorted. While peers are to prove that they hold these, they cannot get them from here.
  std::span<const Address> being_proved;
};

}  // namespace restante::chunks::peers
