#pragma once

#include "core/chunks/address.h"
#include "core/codec/record.h"
#include "core/coord/checked_store.h"
#include "core/placement/place.h"

namespace restante::placement {

// Of everything that one place holds.
struct Digest {
  static auto fields(auto& self) { return std::tie(self.objects, self.bytes, self.hash); }
  bool operator==(const Digest&) const = default;

  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;
  chunks::Address hash;
};

struct Lease {
  static auto fields(auto& self) { return std::tie(self.holder, self.token, self.renewals); }
  bool operator==(const Lease&) const = default;

  std::string holder;
  std::uint64_t token = 0;
  std::uint64_t renewals = 0;
};

// The one record, in the index pool, that says which place is live. A store that has never had it is at
// Place{}. It is never removed, and only the holder of its lease changes the rest of it.
struct Fence {
  struct Move {
    static auto fields(auto& self) { return std::tie(self.target, self.copied); }

    Place target;
    std::optional<Digest> copied;  // Once the whole copy has been read back.
  };
  // The place that the last move left, until a cleanup.
  struct Quarantine {
    static auto fields(auto& self) { return std::tie(self.place, self.since); }

    Place place;
    WallTime since;
  };

  static constexpr codec::Format format{"placement fence", 1};
  static auto fields(auto& self) {
    return std::tie(self.index_pool, self.live, self.arrived, self.move, self.quarantine,
                    self.last_generation, self.term, self.lease);
  }
  static constexpr const char* key = "fence";
  static ObjectId object() { return {Pool::index, own_space, "fence"}; }

  // Errc::invalid if it was written for another pool or cluster. Only read() also refuses one that is lost.
  static Result<Fence> read(const Pools& pools);
  static Result<Fence> of(const Pools& pools, std::optional<Fence> stored);

  // A generation that this is true of never becomes live again.
  bool has_given_up(std::uint64_t generation) const;

  PoolIdentity index_pool;
  Place live;
  std::optional<Digest> arrived;  // What the last move brought there.
  std::optional<Move> move;       // While there is one, no place may be used.
  std::optional<Quarantine> quarantine;
  std::uint64_t last_generation = 0;
  std::uint64_t term = 0;  // Rises whenever the lease is taken.
  std::optional<Lease> lease;
};

// The fence and the mark lie outside the store that a conversion walks. So those of 0.1.0 stay without a seal
// until a tool next writes them.
inline coord::CheckedStore checked(ObjectStore& pool) { return {pool, coord::CheckedStore::accept_unsealed}; }

// None if it has never been written.
template <class Record>
Result<std::optional<Record>> read_record(ObjectStore& pool) {
  coord::CheckedStore store = checked(pool);
  Result<ObjectView> view =
      store.read_one({.object = Record::object(), .keys = {Record::key}, .scans = {{.limit = 1}}});
  TRY(tolerate(Errc::not_found, view));
  if (!view || view->pages.front().entries.empty()) return std::nullopt;
  return TRY(codec::decode<Record>(view->keys[Record::key]));
}

}  // namespace restante::placement
