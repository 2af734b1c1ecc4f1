#include "core/coord/guarded_object.h"

#include <algorithm>

#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::coord {
namespace {

constexpr const char* revision_key = "rev";
constexpr std::size_t tokens_kept = 8;
constexpr std::size_t max_cached_keys = 256;
constexpr std::size_t max_batch = 256;
constexpr int max_attempts = 64;
constexpr int max_sends = 3;

}  // namespace

Result<void> Draft::prefetch(const std::vector<std::string>& keys) {
  const auto is_known = [this](const std::string& key) {
    return own_.contains(key) || earlier_.contains(key) || object_.cache_.contains(key);
  };
  if (std::ranges::all_of(keys, is_known)) return {};
  const auto seen = object_.revision_;
  TRY(object_.fetch(keys));
  outdated_ = outdated_ || (seen && seen != object_.revision_);
  if (outdated_) return fail(Errc::conflict);
  return {};
}

Result<std::optional<std::string>> Draft::bytes_of(const std::string& key) {
  TRY(prefetch({key}));
  if (own_.contains(key)) return own_.at(key);
  return (earlier_.contains(key) ? earlier_ : object_.cache_).at(key);
}

GuardedObject::GuardedObject(ObjectStore& store, Random& random, ObjectId id,
                             std::vector<std::string> usual_keys)
    : store_(store), random_(random), id_(std::move(id)), usual_keys_(std::move(usual_keys)) {}

Result<void> GuardedObject::update(const Change& change, Duration linger) {
  Pending pending{.change = change};
  queue_.push_back(&pending);
  if (linger > 0s) (void)pending.finished.wait(deadline_in(linger));
  while (!pending.finished.is_set()) {
    const Mutex::Lock lock(mutex_);
    if (!pending.finished.is_set()) run_batch();
  }
  return pending.result;
}

Result<std::string> GuardedObject::recall_bytes(const std::string& key) {
  if (!cache_.contains(key) || !cache_.at(key)) {
    const Mutex::Lock lock(mutex_);
    if (!cache_.contains(key) || !cache_.at(key)) TRY(fetch({key}));
  }
  if (!cache_.at(key)) return fail(Errc::not_found, "there is no " + id_.name);
  return *cache_.at(key);
}

void GuardedObject::run_batch() {
  const auto end = queue_.begin() + static_cast<std::ptrdiff_t>(std::min(queue_.size(), max_batch));
  const std::vector<Pending*> batch(queue_.begin(), end);
  queue_.erase(queue_.begin(), end);
  if (batch.size() > 1) faults::probe<"coord.combined_write">();
  if (cache_.size() > max_cached_keys || faults::fires<"coord.cold_cache">()) {
    cache_.clear();
    revision_.reset();
  }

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
    pending->result = pending->change(draft);
    if (draft.outdated_) return false;
    for (auto& [key, value] : std::exchange(draft.own_, {})) {
      if (pending->result) draft.earlier_.insert_or_assign(key, std::move(value));
    }
  }
  if (!draft.earlier_.empty()) return write(draft);

  // With no write to check the guard, only a read shows that the changes saw the present.
  if (fetched_for_batch_) return true;
  const auto seen = revision_;
  TRY(fetch({}));
  return revision_ == seen;
}

Result<bool> GuardedObject::write(const Draft& draft) {
  Revision next{revision_->number + 1, revision_->tokens};
  next.tokens.insert(next.tokens.begin(), random_.next());
  next.tokens.resize(std::min(next.tokens.size(), tokens_kept));

  WriteOp op{
      .object = id_, .keys = {{revision_key, codec::encode(next)}}, .durability = Durability::deferred};
  op.guards = {Guard::key_equals(revision_key, revision_->number == 0 ? "" : codec::encode(*revision_))};
  for (const auto& [key, value] : draft.earlier_) {
    if (value) op.keys.emplace(key, *value);
    if (!value) op.erase_keys.push_back(key);
  }

  // Sending it again ends the doubt: it lands now, or the guard fails, and then no copy can land any more.
  Result<Version> written = store_.write_one(op);
  const bool in_doubt = failed_with(written, Errc::outcome_unknown);
  for (int sends = 1; sends < max_sends && failed_with(written, Errc::outcome_unknown); ++sends) {
    written = store_.write_one(op);
  }
  if (written) {
    revision_ = std::move(next);
    for (const auto& [key, value] : op.keys) cache_.insert_or_assign(key, value);
    for (const std::string& key : op.erase_keys) cache_.erase(key);
    for (const std::string& key : draft.uncached_) cache_.erase(key);
    cache_.erase(revision_key);
    return true;
  }

  Result<void> fetched = tolerate(Errc::conflict, written);
  if (fetched) fetched = fetch({});
  if (in_doubt) return fetched ? has_landed(next) : fail(Errc::outcome_unknown, fetched.error().message);
  TRY(fetched);
  return false;
}

Result<bool> GuardedObject::has_landed(const Revision& attempted) {
  const std::uint64_t writes_since = revision_->number - attempted.number;
  if (writes_since >= revision_->tokens.size()) {
    return fail(Errc::outcome_unknown, "cannot tell whether a write to " + id_.name + " has landed");
  }
  const bool landed = revision_->tokens[writes_since] == attempted.tokens.front();
  if (landed) faults::probe<"coord.found_own_write">();
  return landed;
}

// Reads all cached keys again, so that the cache always shows one revision.
Result<void> GuardedObject::fetch(const std::vector<std::string>& more_keys) {
  Kv::Changes fresh = cache_;
  for (const std::string& key : usual_keys_) fresh[key];
  for (const std::string& key : more_keys) fresh[key];
  ReadOp op{.object = id_, .keys = {revision_key}, .durability = Durability::deferred};
  for (const auto& [key, value] : fresh) op.keys.push_back(key);

  Result<ObjectView> view = store_.read_one(op);
  TRY(tolerate(Errc::not_found, view));
  const KeyValues found = view ? std::move(view->keys) : KeyValues();
  revision_ =
      found.contains(revision_key) ? TRY(codec::decode<Revision>(found.at(revision_key))) : Revision{};
  for (auto& [key, value] : fresh) value = found.contains(key) ? std::optional(found.at(key)) : std::nullopt;
  cache_ = std::move(fresh);
  fetched_for_batch_ = true;
  return {};
}

}  // namespace restante::coord
