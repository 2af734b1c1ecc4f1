#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string_view>

#include "core/coord/byte_cache.h"
#include "core/coord/guarded_objects.h"
#include "core/coord/turns.h"
#include "core/coord/watch_hub.h"
#include "core/mail/format/store_format.h"
#include "core/mail/history/event.h"
#include "core/mail/uid_set.h"
#include "io/ports.h"
#include "io/task_group.h"

namespace restante::mail {

struct Message;

// No value here bears on safety, and servers of one store may differ in them. Scenarios make them tiny.
struct Limits {
  std::uint32_t chunk_bytes = 4U << 20;  // Of a new blob.
  std::uint32_t shard_uids = 4096;       // Of a new mailbox.
  std::uint32_t directory_shards = 256;  // Of a new store.
  std::uint32_t fold_at = 64;            // Messages in a tail,
  std::uint32_t max_tail = 512;          // and where writers have to wait for the fold.
  std::uint64_t fold_bytes = 16U << 20;  // Of the tail, in one step of a fold.
  std::uint32_t max_intents = 1024;      // Open at once in one account.
  std::uint64_t log_entries = 10'000;
  std::uint32_t vanished_entries = 256;  // Expunges that a mailbox remembers.
  std::uint32_t batch_messages = 8192;   // In one commit of a COPY or MOVE.
  std::uint32_t page_blobs = 16'384;     // That share a page of holders.
  std::uint32_t scanned_uids = 8192;     // A mailbox that has given out more has its tail read key by key.
  std::size_t cached_objects = 4096;
  Duration linger = 20ms;  // How long bookkeeping waits to share a write.
  Duration poll = 1min;    // How long a follower can miss a change.
  Duration grace = 1h;     // After this, an open intent is taken for a dead writer's.

  std::uint32_t pack_bytes = 4U << 20;          // Of mail in a full pack,
  std::uint32_t block_bytes = 512U << 10;       // and in one of its blocks.
  std::uint32_t packed_blob_bytes = 32U << 20;  // A larger blob stays loose.
  std::uint32_t pack_at = 50;                   // Loose blobs that are worth a pack,
  std::uint32_t merge_at = 8;                   // and small packs that are worth merging.
  std::size_t cached_block_bytes = 32UZ << 20;

  Duration undo_time = 24h * 14;                     // That removed mail is kept for.
  std::uint64_t removed_page_bytes = 8U << 10;       // A smaller page of the recovery area takes more.
  std::uint64_t removed_record_bytes = 48ULL << 20;  // All its pages, which a salvage writes at once.
  std::uint64_t removed_mail_bytes = 1ULL
                                     << 30;  // Its mail, unless twice the quota is more or there is none.
  Duration history_time = 24h * 90;
  std::uint32_t history_page_events = 128;
  std::uint64_t history_bytes = 16U << 20;  // Compressed.

  // In one commit of a STORE or EXPUNGE, which has to fit into the reserve of a full disk.
  std::uint32_t batch_edits() const { return std::min<std::uint32_t>(batch_messages, 2048); }
};

// One write's additions to an account's change log.
struct LogGrowth {
  AccountId account;
  std::uint64_t next_before = 0;  // Sequence numbers.
  std::uint64_t next = 0;
  std::uint64_t messages = 0;  // That the entries name.
  bool is_partial = false;     // One of them names none.
  bool removes_mail = false;
};

// What the mail code of one loop shares.
class Context : Pinned {
 public:
  using Job = std::move_only_function<Result<void>()>;

  // Runs `body`, then lets the background jobs finish. `store` is no CheckedStore: the Context adds its own.
  static Result<void> with(const Ports& ports, ObjectStore& store, const Limits& limits,
                           const std::function<Result<void>(Context&)>& body);

  ObjectStore& store() { return store_; }
  ObjectStore& unchecked_store() { return unchecked_store_; }
  StoreFormat& format() { return format_; }
  coord::GuardedObjects& objects() { return objects_; }
  coord::ByteCache& blocks() { return blocks_; }  // Of packs, decompressed.
  const Ports& ports() const { return ports_; }
  const Limits& limits() const { return limits_; }
  coord::WatchHub& watches() { return watches_; }
  std::map<MailboxRef, UidSet>& large_tails() { return large_tails_; }  // As last seen; see tail.h.
  // Of the view that was refreshed last, for others that find the same.
  std::weak_ptr<const std::map<Uid, Message>>& last_tail(const MailboxRef& ref) {
    return last_tails_.at(static_cast<unsigned char>(ref.id.bytes.front()));
  }
  coord::Turns<AccountId>& turns() { return turns_; }  // For the long reads of an account's mailboxes.
  WallTime now() const { return ports_.clock.wall(); }
  // Either way round, so that a writer whose clock ran ahead is not waited for.
  bool is_older(WallTime time, Duration age) const { return abs(now() - time) >= age; }
  // A lock lets the Context that took it through, so a job that locks runs in one of its own.
  std::uint64_t id() const { return id_; }

  // Hears of the changes that are made through this Context, until its end. It must not suspend.
  std::function<void(const LogGrowth&)>& listener() { return listener_; }

  // Hears of the accounts in which a release has left a pack to rewrite. It must not suspend.
  std::function<void(const AccountId&)>& dead_bytes_listener() { return dead_bytes_listener_; }

  // For the history, where a change names no actor of its own.
  Actor& actor() { return actor_; }
  // Hears of each event that is noted through this Context, with the account's name. It must not suspend.
  using HistoryListener = std::function<void(const std::string&, const HistoryEvent&)>;
  HistoryListener& history_listener() { return history_listener_; }
  std::function<void()>& shortage_listener() { return store_.shortage_listener(); }

  // Whoever meets Errc::corrupt in an account says so, and a server then mends it. None stands for the
  // directory. The listener must not suspend.
  using DamageListener = std::function<void(const std::optional<AccountId>&)>;
  DamageListener& damage_listener() { return damage_listener_; }
  void note_if_damaged(const std::optional<AccountId>& account, const auto& result) const {
    if (failed_with(result, Errc::corrupt) && damage_listener_) damage_listener_(account);
  }

  // For work that someone will make up for if it fails or, under overload, is dropped. Does not suspend.
  void in_background(std::string_view what, Job job);

  // Runs `job` in the background after `delay`, unless one is waiting for `object` already.
  void soon(std::string_view what, const ObjectId& object, Duration delay, Job job);
  // Runs `job`, unless one of that kind is running for `object`: then it waits for that one instead.
  Result<void> once_at_a_time(std::string_view what, const ObjectId& object, Job job);

 private:
  Context(const Ports& ports, ObjectStore& store, const Limits& limits);

  Ports ports_;
  ObjectStore& unchecked_store_;
  StoreFormat format_;
  coord::CheckedStore store_;
  Limits limits_;
  coord::GuardedObjects objects_;
  coord::ByteCache blocks_;
  std::map<std::pair<std::string_view, ObjectId>, std::shared_ptr<Event>> running_;
  std::set<ObjectId> due_soon_;
  std::map<MailboxRef, UidSet> large_tails_;
  std::array<std::weak_ptr<const std::map<Uid, Message>>, 256> last_tails_;
  coord::Turns<AccountId> turns_;
  std::function<void(const LogGrowth&)> listener_;
  std::function<void(const AccountId&)> dead_bytes_listener_;
  DamageListener damage_listener_;
  Actor actor_;
  HistoryListener history_listener_;
  TaskGroup background_;
  coord::WatchHub watches_;
  std::uint64_t id_;
};

}  // namespace restante::mail
