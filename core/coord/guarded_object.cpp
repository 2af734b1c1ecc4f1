#include "core/coord/guarded_object.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/codec/seal.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::coord {
namespace {

constexpr std::size_t max_cached_keys = 256;
constexpr std::size_t max_known_keys = 2048;  // In `buckets_`.
constexpr std::size_t max_batch = 256;
constexpr int max_attempts = 64;
constexpr int max_sends = 3;

std::size_t keys_in(const auto& buckets) {
  std::size_t count = 0;
  for (const auto& [name, bucket] : buckets) count += bucket.keys.size();
  return count;
}

void count_key(Tally& tally, const Shape& shape, const std::string& key, bool is_added) {
  const auto bucket = tally.try_emplace(std::string(shape.bucket_of(key))).first;
  is_added ? bucket->second.add(key) : bucket->second.subtract(key);
  if (bucket->second == KeyCount()) tally.erase(bucket);
}

}  // namespace

GuardedObject::GuardedObject(ObjectStore& store, Random& random, ObjectId id,
                             std::vector<std::string> usual_keys, const Shape& shape)
    : store_(store), random_(random), id_(std::move(id)), usual_keys_(std::move(usual_keys)), shape_(shape) {}

Result<void> GuardedObject::update(const Change& change, Duration linger) {
  Pending pending{.change = change, .frees_space = FreeingSpace::is_active()};
  queue_.push_back(&pending);
  if (linger > 0s) (void)pending.finished.wait(deadline_in(linger));
  while (!pending.finished.is_set()) {
    const Mutex::Lock lock(mutex_);
    if (!pending.finished.is_set()) run_batch();
  }
  return pending.result;
}

Result<std::string> GuardedObject::recall_bytes(const std::string& key) {
  const auto is_cached = [&] {
    return cache_.contains(key) && cache_.at(key) && !codec::is_damaged(*cache_.at(key));
  };
  if (!is_cached()) {
    const Mutex::Lock lock(mutex_);
    if (!is_cached()) TRY(fetch({key}));
  }
  if (is_cached()) return *cache_.at(key);
  return stored_revision_.empty() ? fail(Errc::not_found, "there is no " + id_.name) : damage_under(key);
}

void GuardedObject::run_batch() {
  auto end = queue_.begin() + static_cast<std::ptrdiff_t>(std::min(queue_.size(), max_batch));
  if (std::exchange(is_full_, false))
    end = std::find_if(queue_.begin() + 1, end, [](const Pending* it) { return !it->frees_space; });
  std::vector<Pending*> batch(queue_.begin(), end);
  queue_.erase(queue_.begin(), end);
  if (batch.size() > 1) faults::probe<"coord.combined_write">();
  if (keys_in(buckets_) > max_known_keys) buckets_.clear();
  if (cache_.size() > max_cached_keys || faults::fires<"coord.cold_cache">()) {
    cache_.clear();
    revision_.reset();
  }
  const FreeingSpace freeing(std::ranges::all_of(batch, &Pending::frees_space));

  fetched_for_batch_ = false;
  Result<bool> done = attempt(batch);
  for (int attempts = 1; done == false; ++attempts) {
    faults::probe<"coord.conflict">();
    if (attempts >= 3) {
      const Shield shield;
      (void)sleep_for(random_.between(0us, Duration(100us) * (1 << std::min(attempts - 3, 10))));
      if (const Result<void> fetched = fetch({}); !fetched) done = std::unexpected(fetched.error());
    }
    if (done) done = attempts < max_attempts ? attempt(batch) : fail(Errc::busy, id_.name + " is contended");
  }

  // A full store has refused the mixture. Those that free space try again by themselves.
  if (failed_with(done, Errc::no_space) && !FreeingSpace::is_active()) {
    const auto freers = std::ranges::stable_partition(batch, std::logical_not(), &Pending::frees_space);
    queue_.insert(queue_.begin(), freers.begin(), freers.end());
    is_full_ = !freers.empty();
    batch.erase(freers.begin(), freers.end());
  }
  // A refusal may rest on writes that a power cut could still undo.
  const bool any_refused = std::ranges::any_of(batch, [](const Pending* one) { return !one->result; });
  if (done && any_refused) {
    if (const Result<void> synced = store_.sync(); !synced) done = std::unexpected(synced.error());
  }
  for (Pending* pending : batch) {
    if (!done) pending->result = std::unexpected(done.error());
    pending->finished.set();
  }
}

// False if the cache was out of date. It is fresh by then.
Result<bool> GuardedObject::attempt(const std::vector<Pending*>& batch) {
  if (!revision_) TRY(fetch({}));
  Draft draft(*this);
  for (Pending* pending : batch) {
    const bool was_forced = draft.is_forced_;
    pending->result = pending->change(draft);
    if (pending->result && !draft.outdated_) pending->result = draft.find_out_what_existed();
    if (draft.outdated_) return false;
    if (!pending->result) draft.is_forced_ = was_forced;
    if (pending->result && draft.earlier_.empty()) std::swap(draft.earlier_, draft.own_);
    for (auto& [key, value] : std::exchange(draft.own_, {})) {
      if (pending->result) draft.earlier_.insert_or_assign(key, std::move(value));
    }
  }
  if (!draft.earlier_.empty() || draft.is_forced_)
    return draft.is_new() && version_ == 0 ? touch() : write(draft);

  // With no write to check the guard, only a read shows that the changes saw the present.
  if (fetched_for_batch_) return true;
  const std::string seen = stored_revision_;
  TRY(fetch({}));
  return stored_revision_ == seen;
}

// A missing "rev" recurs once the object is removed. So the first write is guarded by a version, which
// only an object that exists has.
Result<bool> GuardedObject::touch() {
  const Result<Version> touched = store_.write_one({.object = id_, .durability = Durability::deferred});
  if (failed_with(touched, Errc::outcome_unknown)) return fail(Errc::unavailable, touched.error().message);
  TRY(touched);
  TRY(fetch({}));
  return false;
}

Result<bool> GuardedObject::write(Draft& draft) {
  Revision next = revision_->followed_by(random_.next());
  if (!next.tally) {
    const Result<KeyValues> all = draft.is_new() ? KeyValues() : draft.scan("");
    if (draft.outdated_) return false;
    next.tally = tally_of(TRY(all), shape_);
  }
  WriteOp op{.object = id_, .durability = Durability::deferred};
  if (draft.is_new()) op.guards = {Guard::at_version(version_)};
  if (!draft.is_new()) op.guards = {Guard::key_equals(shape_.revision_key, stored_revision_)};
  for (const auto& [key, value] : draft.earlier_) {
    if (value) op.keys.emplace_hint(op.keys.end(), key, *value);
    if (!value) op.erase_keys.push_back(key);
    if (draft.existed_.at(key) != value.has_value()) count_key(*next.tally, shape_, key, value.has_value());
  }
  std::string& stored = op.keys[shape_.revision_key] = codec::encode(next);

  // Sending it again ends the doubt: it lands now, or the guard fails, and then no copy can land any more.
  Result<Version> written = store_.write_one(op);
  const bool in_doubt = failed_with(written, Errc::outcome_unknown);
  for (int sends = 1; sends < max_sends && failed_with(written, Errc::outcome_unknown); ++sends) {
    written = store_.write_one(op);
  }
  if (written) {
    note_written(draft, std::move(next), std::move(stored));
    return true;
  }

  if (!in_doubt && !failed_with(written, Errc::not_found)) TRY(tolerate(Errc::conflict, written));
  const Result<void> fetched = fetch({});
  if (!fetched) return fail(in_doubt ? Errc::outcome_unknown : fetched.error().code, fetched.error().message);
  // Also after a plain refusal, which a resend that the store made by itself can have caused.
  const Result<bool> landed = has_landed(next);
  return in_doubt ? landed : landed.value_or(false);
}

void GuardedObject::note_written(const Draft& draft, Revision revision, std::string stored) {
  const Tally before = buckets_.empty() ? Tally() : revision_->tally.value_or(Tally());
  std::erase_if(buckets_, [&](const auto& it) { return it.second.expected != count_in(before, it.first); });
  for (const auto& [key, value] : draft.earlier_) {
    if (value && !draft.uncached_.contains(key)) {
      cache_.insert_or_assign(key, value);
    } else {
      cache_.erase(key);
    }
    const auto known = buckets_.find(shape_.bucket_of(key));
    if (known == buckets_.end()) continue;
    Bucket& bucket = known->second;
    if (value && bucket.keys.insert(key).second) bucket.found.add(key);
    if (!value && bucket.keys.erase(key) > 0) bucket.found.subtract(key);
  }
  for (auto& [name, bucket] : buckets_) bucket.expected = count_in(*revision.tally, name);
  revision_ = std::move(revision);
  stored_revision_ = std::move(stored);
}

Result<bool> GuardedObject::has_landed(const Revision& attempted) {
  const std::uint64_t writes_since = revision_->number - attempted.number;
  if (revision_->number < attempted.number || writes_since >= revision_->tokens.size()) {
    return fail(Errc::outcome_unknown, "cannot tell whether a write to " + id_.name + " has landed");
  }
  const bool landed = revision_->tokens[writes_since] == attempted.tokens.front();
  if (landed) faults::probe<"coord.found_own_write">();
  return landed;
}

// Reads all cached keys again, so that the cache always shows one revision.
Result<void> GuardedObject::fetch(const std::vector<std::string>& more_keys) {
  ReadOp op{.object = id_, .keys = usual_keys_, .durability = Durability::deferred};
  op.keys.insert(op.keys.end(), more_keys.begin(), more_keys.end());
  for (const auto& [key, value] : cache_) op.keys.push_back(key);
  std::ranges::stable_sort(op.keys);
  op.keys.erase(std::ranges::unique(op.keys).begin(), op.keys.end());
  op.keys.emplace_back(shape_.revision_key);

  Result<ObjectView> view = store_.read_one(op);
  if (view && !view->keys.contains(shape_.revision_key)) {
    op.scans = {{.limit = 1}};  // Only an object without any key may lack it.
    view = store_.read_one(op);
  }
  TRY(tolerate(Errc::not_found, view));
  KeyValues found = view ? std::move(view->keys) : KeyValues();
  const auto stored = found.extract(shape_.revision_key);
  if (stored ? codec::is_damaged(stored.mapped()) : view && !view->pages.front().entries.empty())
    return damage_under(shape_.revision_key);
  revision_ = stored ? TRY(codec::decode<Revision>(stored.mapped())) : Revision{};
  stored_revision_ = stored ? stored.mapped() : "";
  op.keys.pop_back();
  cache_.clear();
  auto next = found.begin();
  for (std::string& key : op.keys) {
    const bool is_there = next != found.end() && next->first == key;
    cache_.emplace_hint(cache_.end(), std::move(key),
                        is_there ? std::optional(std::move(next++->second)) : std::nullopt);
  }
  version_ = view ? view->version : 0;
  fetched_for_batch_ = true;
  return {};
}

std::unexpected<Error> GuardedObject::damage_under(std::string_view key) const {
  return fail(Errc::corrupt, fmt::format("{}/{} is damaged at {:?}", id_.space, id_.name, key));
}

}  // namespace restante::coord
