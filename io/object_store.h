#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/clock.h"
#include "io/result.h"

namespace restante {

// Pools go by their role. The data pool may be erasure coded, so it has no omap on any store.
enum class Pool : std::uint8_t { index, data };

struct ObjectId {
  Pool pool = Pool::index;
  std::string space;
  std::string name;

  auto operator<=>(const ObjectId&) const = default;
};

// Rises with every write of an object, also across its removal. Never 0.
using Version = std::uint64_t;
using KeyValues = std::map<std::string, std::string, std::less<>>;

// The same on every store. Namespaces, names and keys are never empty and hold no NUL.
namespace object_limits {
inline constexpr std::size_t name_bytes = 240;  // Of a namespace, and of an object's name.
inline constexpr std::size_t key_bytes = 480;
inline constexpr std::size_t xattr_name_bytes = 64;
inline constexpr std::size_t operation_bytes = 64UZ << 20;
inline constexpr std::uint32_t page_entries = 1024;
}  // namespace object_limits

enum class Durability : std::uint8_t {
  // The answer survives a power cut: a write has been synced, and so has whatever a read or a failed
  // guard saw.
  settled,
  // The answer may come first. Tell nobody outside before a later settled write or sync() has succeeded.
  // A power cut only ever undoes the newest writes. On RADOS every answer is settled.
  deferred,
};

// A condition on the object as it was before the write.
struct Guard {
  enum class Kind : std::uint8_t { exists, absent, version, key_equals, key_below };

  static Guard exists(Site site = Site::current());  // Else Errc::not_found.
  static Guard absent(Site site = Site::current());  // Else Errc::exists. Must be the only guard.
  static Guard at_version(Version version, Site site = Site::current());  // Else not_found or conflict.
  // Bytewise, else Errc::conflict. A missing key, also of a missing object, counts as empty.
  static Guard key_equals(std::string key, std::string value, Site site = Site::current());
  // `value` must be ASCII, so write numbers in fixed-width hex: Ceph orders values as signed bytes.
  static Guard key_below(std::string key, std::string value, Site site = Site::current());

  Kind kind = Kind::exists;
  Version version = 0;
  std::string key;
  std::string value;
  Site site;
};

struct KeyRange {
  std::string begin;
  std::string end;  // Not included.
};

// One atomic change of one object. Guards come first, then the fields in the order below. A write
// creates the object if it is missing, and raises its version even if nothing else changes.
struct WriteOp {
  ObjectId object;
  std::vector<Guard> guards;
  bool remove = false;              // Excludes the fields below. Errc::not_found for a missing object.
  std::optional<std::string> data;  // Replaces all data.
  KeyValues xattrs;                 // Names that begin with "lock." are taken.
  std::vector<KeyRange> erase_ranges;
  std::vector<std::string> erase_keys;
  KeyValues keys;
  Durability durability = Durability::settled;
  // It is part of work that frees space, so it may use what a full store keeps back, as every removal may.
  bool frees_space = false;
};

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

// Keys that begin with `prefix` and sort after `after`, in unsigned byte order.
struct Scan {
  std::string prefix;
  std::string after;
  std::uint32_t limit = object_limits::page_entries;
};

// One atomic look at one object.
struct ReadOp {
  ObjectId object;
  ByteRange data;  // Cut short at the object's end.
  bool xattrs = false;
  std::vector<std::string> keys;  // Missing ones are left out of the answer.
  std::vector<Scan> scans;
  Durability durability = Durability::settled;
  // The data has checksums of its own. So the store need read no more than is asked for, and damage elsewhere
  // in the object need not fail the read.
  bool is_checked_by_reader = false;
};

struct Page {
  KeyValues entries;
  bool more = false;  // Trust this, not the count: a cluster can be set to give short pages.

  bool operator==(const Page&) const = default;
};

struct ObjectView {
  Version version = 0;
  std::uint64_t size = 0;
  std::string data;
  KeyValues xattrs;
  KeyValues keys;
  std::vector<Page> pages;  // One for each scan.
};

struct ListOp {
  Pool pool = Pool::index;
  std::optional<std::string> space;  // All namespaces if none.
  std::string cursor;                // Empty to start; otherwise from an earlier Listing, of any process.
  std::uint32_t limit = object_limits::page_entries;
};

struct Listing {
  std::vector<ObjectId> objects;      // In no particular order; may be empty before the end.
  std::optional<std::string> cursor;  // None at the end.
};

// An expiring lock. It keeps out other lockers, never writers, so it can spread work but not protect it.
struct LockOp {
  enum class Action : std::uint8_t {
    take,     // Or extend. Creates the object. Errc::busy if another holds the lock.
    renew,    // Errc::not_found unless `holder` has held it without a gap.
    release,  // Errc::not_found unless `holder` holds it.
  };
  ObjectId object;
  Action action = Action::take;
  std::string holder;  // Used through one ObjectStore only.
  Duration lifetime{};
  bool frees_space = false;  // See WriteOp.
};

// Wake-ups for one object. They carry nothing, they merge, and they can get lost: poll behind them.
class Watch : public Port {
 public:
  // Suspends until a notify has come since the last call.
  //   Errc::timed_out, cancelled  None came.
  //   Errc::closed                The watch is broken for good, for one because the object was removed.
  virtual Result<void> next(Instant deadline) = 0;

  // In place of next(), for a watcher that has no fiber to spare. The listener may run outside any fiber. It
  // must neither suspend nor destroy the watch. False if this watch can only be waited for.
  using Listener = std::function<void(bool is_broken)>;
  virtual bool forward_to(const Listener& /*listener*/) { return false; }
};

// What a store has found wrong below its objects.
struct StoreFlaw {
  std::string kind;
  std::string detail;
  bool repaired = false;
};

// The part of RADOS that Restante uses. Only one object changes atomically. Calls suspend, and ignore
// cancellation: each ends within the store's own timeout.
//
// A write that fails with Errc::outcome_unknown may have landed, or may land at any later time, after later
// writes and after its sender's death. Any other error means that it has not landed and never will. A
// write without guards can land twice.
class ObjectStore : public Port {
 public:
  // One answer for each operation, and a failure does not stop the rest. Operations on the same object
  // happen in order. A missing object reads as Errc::not_found. A removal returns no usable version.
  virtual std::vector<Result<Version>> write(std::span<const WriteOp> ops) = 0;
  virtual std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) = 0;
  Result<Version> write_one(const WriteOp& op);
  Result<ObjectView> read_one(const ReadOp& op);

  // Settles every deferred answer that this handle has given so far.
  virtual Result<void> sync(Site site = Site::current()) = 0;

  // Walks the whole pool, so it is no routine call. Objects that exist throughout are listed once.
  virtual Result<Listing> list(const ListOp& op) = 0;

  // Success raises the object's version.
  virtual Result<void> lock(const LockOp& op) = 0;

  // Both need the object to exist. A Watch must not outlive its store.
  virtual Result<std::unique_ptr<Watch>> watch(const ObjectId& object) = 0;
  virtual Result<void> notify(const ObjectId& object) = 0;

  // Checks one of `scrub_parts` parts of what the store keeps below its objects. Safe beside any other work,
  // and heeds cancellation. Ceph does that by itself.
  virtual Result<std::vector<StoreFlaw>> scrub(std::uint8_t /*part*/, bool /*repair*/) { return {}; }
  static constexpr std::uint8_t scrub_parts = 16;

  // Gives back the space that the store holds below its objects and no longer needs. Like scrub(), it is safe
  // beside other work, and Ceph does it by itself.
  virtual Result<void> compact() { return {}; }

  // Whether only one server at a time can use it.
  virtual bool is_exclusive() const { return false; }
};

// For implementations: what every store refuses, as Errc::invalid or Errc::too_large.
Result<void> validate(const ObjectId& object);
Result<void> validate(const WriteOp& op);
Result<void> validate(const ReadOp& op);
Result<void> validate(const ListOp& op);
Result<void> validate(const LockOp& op);

bool key_guard_holds(const Guard& guard, std::string_view stored);

// For implementations: the guards of `op`, given the object's version (0 if it is missing) and a
// function that returns the value of a key.
Result<void> check_guards(const WriteOp& op, Version version, const auto& value_of) {
  using Kind = Guard::Kind;
  for (const Guard& guard : op.guards) {
    if (guard.kind == Kind::absent && version != 0) return fail(Errc::exists);
    if ((guard.kind == Kind::exists || guard.kind == Kind::version) && version == 0)
      return fail(Errc::not_found);
  }
  if (op.remove && version == 0) return fail(Errc::not_found);
  for (const Guard& guard : op.guards) {
    if (guard.kind == Kind::version && guard.version != version) return fail(Errc::conflict);
    if (guard.kind != Kind::key_equals && guard.kind != Kind::key_below) continue;
    const std::string stored = TRY(value_of(guard.key));
    if (!key_guard_holds(guard, stored)) return fail(Errc::conflict);
  }
  return {};
}

}  // namespace restante
