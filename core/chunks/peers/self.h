#pragma once

#include <span>

#include "core/chunks/peers/ledger.h"
#include "core/chunks/peers/link.h"

namespace restante::chunks::peers {

// What the parts of one node share.
struct Self : Pinned {
  Self(const Ports& machine, ChunkStore& own_store, Options settings, Roster members,
       const SigningKey& own_key, const Address& shared_key)
      : ports(machine),
        store(own_store),
        options(std::move(settings)),
        roster(std::move(members)),
        key(own_key),
        credentials{shared_key, {roster.own().name, key.public_key(), roster.terms()}},
        pledger(ports.clock, store, roster.own().name, key, options.round),
        ledger(ports, roster, options),
        incarnation(ports.random.next()) {}

  Ports ports;
  ChunkStore& store;
  Options options;
  Roster roster;
  SigningKey key;
  Credentials credentials;
  Pledger pledger;
  Ledger ledger;
  std::uint64_t incarnation;

  std::uint64_t room_set_aside = 0;
  // Sorted. While peers are to prove that they hold these, they cannot get them from here.
  std::span<const Address> being_proved;
};

}  // namespace restante::chunks::peers
