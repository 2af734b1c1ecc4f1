#include "core/mail/format/upgrade.h"

#include <fmt/format.h>

#include <set>

#include "core/coord/guarded_object.h"
#include "core/coord/listing.h"
#include "core/coord/salvage.h"
#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"

namespace restante::mail {
namespace {

constexpr const char* head_key = "head";
constexpr Duration longest_silence = 3min;  // A server of 0.1.0 renews its registration every minute.

struct DirectoryHead {
  static constexpr codec::Format format{"sorted index", 1};
  static auto fields(auto& self) { return std::tie(self.shards); }

  std::uint32_t shards = 0;
};

struct OldRegistration {
  static constexpr codec::Format format{"server registration", 1};
  static auto fields(auto& self) {
    return std::tie(self.id, self.hostname, self.addresses, self.socket, self.version, self.capabilities,
                    self.started, self.seen, self.sessions, self.deliveries);
  }

  std::string id, hostname, addresses, socket, version;
  std::set<std::string> capabilities;
  WallTime started, seen;
  std::uint64_t sessions = 0, deliveries = 0;
};

Result<bool> has_directory(ObjectStore& store) {
  const Result<ObjectView> head = store.read_one({.object = directory_head()});
  TRY(tolerate(Errc::not_found, head));
  return head.has_value();
}

Result<bool> has_any(ObjectStore& store, Pool pool, const std::function<bool(const ObjectId&)>& wanted) {
  const Result<void> listed =
      coord::for_each_object(store, {.pool = pool}, [&](const ObjectId& object) -> Result<void> {
        return wanted(object) ? fail(Errc::exists) : Result<void>();
      });
  TRY(tolerate(Errc::exists, listed));
  return !listed;
}

// One write both looks and shuts the door, since 0.1.0 cannot read the revision that it leaves.
Result<void> keep_old_servers_out(const Ports& ports, ObjectStore& store) {
  coord::GuardedObject servers(store, ports.random, {Pool::index, "~admin", "servers"}, {});
  return tolerate(Errc::corrupt, servers.update([&](coord::Draft& draft) -> Result<void> {
    if (draft.is_tallied()) return {};
    draft.force_write();
    if (draft.is_new() || store.is_exclusive()) return {};
    for (const OldRegistration& server : TRY(draft.list<OldRegistration>("s/"))) {
      if (abs(ports.clock.wall() - server.seen) > longest_silence) continue;
      return fail(Errc::unsupported,
                  fmt::format("a server of 0.1.0 on {:?} is using this store; stop all of those first, "
                              "and wait 3 minutes for any that was killed",
                              server.hostname));
    }
    return {};
  }));
}

Result<std::uint32_t> provide_head(ObjectStore& store, std::uint32_t new_shards) {
  const WriteOp creation{.object = directory_head(),
                         .guards = {Guard::absent()},
                         .keys = {{head_key, codec::encode(DirectoryHead{new_shards})}}};
  if (!TRY(has_directory(store))) TRY(tolerate(Errc::exists, store.write_one(creation)));
  ObjectView view = TRY(store.read_one({.object = directory_head(), .keys = {head_key}}));
  const std::uint32_t shards = TRY(codec::decode<DirectoryHead>(view.keys[head_key])).shards;
  if (shards == 0) return fail(Errc::corrupt, "the directory has no shards");
  return shards;
}

// 0.1.0 made a shard with its first name, and kept no revision in it.
Result<void> provide_shards(ObjectStore& store, Random& random, const coord::SortedIndex& index) {
  std::vector<ReadOp> looks;
  looks.reserve(index.shards());
  while (looks.size() < index.shards())
    looks.push_back({.object = index.shard(static_cast<std::uint32_t>(looks.size())),
                     .keys = {directory_shape.revision_key}});
  std::vector<WriteOp> creations;
  for (auto look = looks.begin(); const Result<ObjectView>& view : store.read(looks)) {
    const ObjectId& shard = look++->object;
    TRY(tolerate(Errc::not_found, view));
    if (!view) {
      const coord::Revision first{1, {random.next()}, coord::Tally()};
      creations.push_back({.object = shard,
                           .guards = {Guard::absent()},
                           .keys = {{directory_shape.revision_key, codec::encode(first)}}});
    } else if (view->keys.empty()) {
      TRY(coord::salvage(
          store, random, shard, [](coord::Remains& remains) { return !remains.revision; }, directory_shape));
    }
  }
  for (const Result<Version>& created : store.write(creations)) TRY(tolerate(Errc::exists, created));
  return {};
}

}  // namespace

ObjectId directory_head() { return {Pool::index, "~accounts", "ix.accounts"}; }

Result<bool> has_been_used(ObjectStore& store) {
  if (TRY(has_directory(store))) return true;
  const auto is_of_a_user = [](const ObjectId& object) {
    const std::optional<AccountId> id = AccountId::from_hex(object.space);
    return id && id != AccountId() && id != public_account;
  };
  return TRY(has_any(store, Pool::data, is_of_a_user)) || TRY(has_any(store, Pool::index, is_of_a_user));
}

Result<void> write_directory_head(ObjectStore& store, std::uint32_t shards) {
  TRY(store.write_one(
      {.object = directory_head(), .keys = {{head_key, codec::encode(DirectoryHead{shards})}}}));
  return {};
}

Result<StoreFormat::Marker> upgrade_store(const Ports& ports, ObjectStore& store,
                                          std::uint32_t new_directory_shards) {
  coord::CheckedStore checked(store, coord::CheckedStore::accept_unsealed);
  StoreFormat::Marker marker;
  marker.is_converted = !TRY(has_any(store, Pool::index, [](const ObjectId&) { return true; }));
  // A full Ceph pool takes no new object. That has to show while 0.1.0 can still make room.
  TRY(checked.write_one({.object = marker_object(Pool::index)}));
  TRY(keep_old_servers_out(ports, checked));
  // An empty directory in place of a lost one would bounce mail.
  if (TRY(has_been_used(store)) && !TRY(has_directory(store)))
    return StoreFormat::Marker{new_directory_shards};
  marker.directory_shards = TRY(provide_head(checked, new_directory_shards));
  TRY(coord::seal_old_values(store, directory_head()));
  TRY(provide_shards(checked, ports.random, directory_index(checked, marker.directory_shards)));
  return marker;
}

}  // namespace restante::mail
