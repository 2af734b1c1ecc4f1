#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/codec/record.h"
#include "core/coord/tally.h"
#include "io/kv.h"
#include "io/object_store.h"
#include "io/random.h"
#include "io/sync.h"

namespace restante::coord {

class GuardedObject;

// The omap of a GuardedObject, as one change sees and edits it. A key that is damaged or may be lost is
// Errc::corrupt, to read and, unless it is known which key that is, to write.
class Draft : Pinned {
 public:
  // May suspend to fetch the key. Pass any error on: it may only mean "start again".
  template <class Record>
  Result<std::optional<Record>> find(const std::string& key) {
    return codec::decode_if_present<Record>(TRY(bytes_of(key)));
  }
  // Errc::not_found for a missing key.
  template <class Record>
  Result<Record> get(const std::string& key) {
    std::optional<Record> record = TRY(find<Record>(key));
    if (!record) return fail(Errc::not_found, "there is no " + std::string(Record::format.name));
    return *std::move(record);
  }
  // Saves find() a round trip for each key.
  Result<void> prefetch(const std::vector<std::string>& keys);
  // All records under `prefix`. Costs a read each time.
  template <class Record>
  Result<std::vector<Record>> list(const std::string& prefix) {
    return codec::decode_all<Record>(TRY(bytes_under(prefix)));
  }
  // Starts the change again if the object has moved on: for one that doubts what it has read elsewhere.
  Result<void> check_current() { return fetch({}); }

  template <class Record>
  void put(std::string key, const Record& record) {
    own_.insert_or_assign(own_.end(), std::move(key), codec::encode(record));  // Many come in order.
  }
  // Like put(), for a key that no change will read soon: it is not cached.
  template <class Record>
  void put_uncached(std::string key, const Record& record) {
    uncached_.insert(uncached_.end(), key);
    put(std::move(key), record);
  }
  // The tally has to know whether a key that is put or erased was there. Saying so saves a read, for a key
  // that the change has not looked at.
  void assume(const std::string& key, bool exists);

  // Saves a scan when keys are not found, if these are just the keys of their bucket.
  void suggest_keys(const std::vector<std::string>& keys);

  bool is_new() const;      // The object has never been written.
  bool is_tallied() const;  // Else it is new, or 0.1.0 wrote it last.
  bool has_changes() const { return !own_.empty(); }
  void force_write() { is_forced_ = true; }

  void erase(std::string key) { own_.insert_or_assign(std::move(key), std::nullopt); }

 private:
  friend class GuardedObject;

  explicit Draft(GuardedObject& object) : object_(object) {}
  Result<std::optional<std::string>> bytes_of(const std::string& key);
  Result<KeyValues> bytes_under(const std::string& prefix);
  Result<void> fetch(const std::vector<std::string>& keys);
  Result<KeyValues> scan(const std::string& prefix);
  Result<Absence> judge_missing(const std::string& key);
  Result<void> find_out_what_existed();

  GuardedObject& object_;
  Kv::Changes own_;      // Of the change that is running.
  Kv::Changes earlier_;  // Of those before it in the same write.
  std::set<std::string> uncached_;
  std::map<std::string, bool> existed_;  // Before this write, for all keys of `earlier_`.
  bool is_forced_ = false;
  bool outdated_ = false;
};

// Transactions on the omap of one object, for all writers of one loop.
//
// Every write replaces the key "rev" and is guarded by its old value, so a change can work from cached
// keys, and costs one operation while no other loop writes. "rev" holds a random token for each of the last
// writes. It never recurs, so a write lands at most once, and after a timeout the tokens tell whether it did.
// Changes that arrive during a write go together into the next. "rev" also has the tally of the keys.
//
// The object may be removed behind it. No write that was sent before can then bring it back.
class GuardedObject : Pinned {
 public:
  // Runs once or more, so it has no effect but on the Draft and on its own outputs. If it fails, its edits
  // are dropped, and the others in the same write go on.
  using Change = std::function<Result<void>(Draft&)>;

  // The first read fetches `usual_keys` whether or not they are asked for.
  GuardedObject(ObjectStore& store, Random& random, ObjectId id, std::vector<std::string> usual_keys,
                const Shape& shape = {});

  const ObjectId& id() const { return id_; }

  // Applies `change` atomically to the object as it is at some moment during the call. Success is deferred:
  // call ObjectStore::sync() before telling anyone. The change's own refusal is settled. Waits up to
  // `linger` for another change to share its write, and ignores cancellation beyond that.
  //   Errc::outcome_unknown  The write may have landed, or may yet.
  //   Errc::busy             Other writers kept winning. Like any other error, nothing was changed.
  Result<void> update(const Change& change, Duration linger = {});

  // For a key that is in the object from its first write on: a value that it had at some time before the call
  // returned, however long ago. Errc::not_found for an object that has never been written.
  template <class Record>
  Result<Record> recall(const std::string& key) {
    return codec::decode<Record>(TRY(recall_bytes(key)));
  }

 private:
  friend class Draft;

  // The sound keys of a bucket, when its tally was `expected`.
  struct Bucket {
    KeyCount expected;
    KeyCount found;
    std::set<std::string> keys;
  };

  struct Pending {
    const Change& change;
    bool frees_space = false;
    Result<void> result;
    Event finished;
  };

  Result<std::string> recall_bytes(const std::string& key);
  void run_batch();
  Result<bool> attempt(const std::vector<Pending*>& batch);
  Result<bool> write(Draft& draft);
  void note_written(const Draft& draft, Revision revision, std::string stored);
  Result<bool> touch();
  Result<bool> has_landed(const Revision& attempted);
  Result<void> fetch(const std::vector<std::string>& more_keys);
  std::unexpected<Error> damage_under(std::string_view key) const;

  ObjectStore& store_;
  Random& random_;
  ObjectId id_;
  std::vector<std::string> usual_keys_;
  Shape shape_;

  Mutex mutex_;  // Over the cache, and the one write in flight.
  std::vector<Pending*> queue_;
  std::optional<Revision> revision_;  // That the cache shows; none while the cache is empty.
  std::string stored_revision_;
  Version version_ = 0;  // As last fetched; 0 for a missing object.
  Kv::Changes cache_;
  std::map<std::string, Bucket, std::less<>> buckets_;  // Those in which keys were not found.
  bool fetched_for_batch_ = false;
  // The store has just refused a batch, whose changes that free space now lead the queue.
  bool is_full_ = false;
};

}  // namespace restante::coord
