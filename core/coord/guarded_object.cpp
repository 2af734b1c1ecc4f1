#include "core/coord/guarded_object.h"

#include <algorithm>

#include "core/coord/whole_read.h"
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
  return std::ranges::all_of(keys, is_known) ? Result<void>() : fetch(keys);
}

Result<void> Draft::fetch(const std::vector<std::string>& keys) {
  const auto seen = object_.revision_;
  TRY(object_.fetch(keys));
  outdated_ = outdated_ || (seen && seen != object_.revision_);
  if (outdated_) return fail(Errc::conflict);
  return {};
}

Result<std::optional<std::string>> Draft::bytes_of(const std::string& key) {
  for (const Kv::Changes* known : {&own_, &earlier_, &object_.cache_}) {
    if (const auto found = known->find(key); found != known->end()) return found->second;
  }
  TRY(fetch({key}));
  return object_.cache_.at(key);
}

Result<KeyValues> Draft::bytes_under(const std::string& prefix) {
  const ReadOp op{.object = object_.id_,
                  .keys = {revision_key},
                  .scans = {{.prefix = prefix}},
                  .durability = Durability::deferred};
  Result<ObjectView> view = read_whole(object_.store_, op);
  TRY(tolerate(Errc::not_found, view));
  if ((view ? view->keys[revision_key] : "") != object_.revision_->stored()) {
    TRY(fetch({}));
    outdated_ = true;
    return fail(Errc::conflict);
  }
  KeyValues found = view ? std::move(view->pages.front().entries) : KeyValues();
  for (const Kv::Changes* changes : {&earlier_, &own_}) {
    for (const auto& [key, value] : *changes) {
      if (!value) found.erase(key);
      if (value && key.starts_with(prefix)) found[key] = *value;
    }
  }
  return found;
}

Result<void> Draft::erase_all() {
  for (const auto& [key, value] : TRY(bytes_under(""))) {
    if (key != revision_key) erase(key);
  }
  return {};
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
    if (pending->result && draft.earlier_.empty()) std::swap(draft.earlier_, draft.own_);
    for (auto& [key, value] : std::exchange(draft.own_, {})) {
      if (pending->result) draft.earlier_.insert_or_assign(key, std::move(value));
    }
  }
  if (!draft.earlier_.empty()) return revision_->number == 0 && version_ == 0 ? touch() : write(draft);

  // With no write to check the guard, only a read shows that the changes saw the present.
  if (fetched_for_batch_) return true;
  const auto seen = revision_;
  TRY(fetch({}));
  return revision_ == seen;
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

Result<bool> GuardedObject::write(const Draft& draft) {
  Revision next{revision_->number + 1, revision_->tokens};
  next.tokens.insert(next.tokens.begin(), random_.next());
  next.tokens.resize(std::min(next.tokens.size(), tokens_kept));

  WriteOp op{
      .object = id_, .keys = {{revision_key, codec::encode(next)}}, .durability = Durability::deferred};
  if (revision_->number == 0) op.guards = {Guard::at_version(version_)};
  if (revision_->number > 0) op.guards = {Guard::key_equals(revision_key, revision_->stored())};
  for (const auto& [key, value] : draft.earlier_) {
    if (value) op.keys.emplace_hint(op.keys.end(), key, *value);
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
    for (const auto& [key, value] : draft.earlier_) {
      if (value && !draft.uncached_.contains(key)) {
        cache_.insert_or_assign(key, value);
      } else {
        cache_.erase(key);
      }
    }
    return true;
  }

  if (!in_doubt && !failed_with(written, Errc::not_found)) TRY(tolerate(Errc::conflict, written));
  const Result<void> fetched = fetch({});
  if (!fetched) return fail(in_doubt ? Errc::outcome_unknown : fetched.error().code, fetched.error().message);
  // Also after a plain refusal, which a resend that the store made by itself can have caused.
  const Result<bool> landed = has_landed(next);
  return in_doubt ? landed : landed.value_or(false);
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
  op.keys.emplace_back(revision_key);

  Result<ObjectView> view = store_.read_one(op);
  TRY(tolerate(Errc::not_found, view));
  KeyValues found = view ? std::move(view->keys) : KeyValues();
  const auto stored = found.extract(revision_key);
  revision_ = stored ? TRY(codec::decode<Revision>(stored.mapped())) : Revision{};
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

}  // namespace restante::coord
