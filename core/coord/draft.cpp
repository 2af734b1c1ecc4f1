#include <algorithm>

#include "core/codec/seal.h"
#include "core/coord/guarded_object.h"
#include "core/coord/whole_read.h"

namespace restante::coord {

Result<void> Draft::prefetch(const std::vector<std::string>& keys) {
  const auto is_known = [this](const std::string& key) {
    return own_.contains(key) || earlier_.contains(key) || object_.cache_.contains(key);
  };
  return std::ranges::all_of(keys, is_known) ? Result<void>() : fetch(keys);
}

void Draft::assume(const std::string& key, bool exists) {
  if (!own_.contains(key)) existed_.try_emplace(existed_.end(), key, exists);
}

void Draft::suggest_keys(const std::vector<std::string>& keys) {
  if (keys.empty() || !is_tallied()) return;
  const std::string_view name = object_.shape_.bucket_of(keys.front());
  GuardedObject::Bucket bucket{.expected = count_in(*object_.revision_->tally, name)};
  const auto known = object_.buckets_.find(name);
  if (known != object_.buckets_.end() && known->second.expected == bucket.expected) return;
  for (const std::string& key : keys) bucket.found.add(*bucket.keys.insert(bucket.keys.end(), key));
  if (bucket.found == bucket.expected) object_.buckets_[std::string(name)] = std::move(bucket);
}

bool Draft::is_new() const { return object_.revision_->number == 0; }

bool Draft::is_tallied() const { return object_.revision_->tally.has_value(); }

Result<void> Draft::fetch(const std::vector<std::string>& keys) {
  const std::string seen = object_.stored_revision_;
  TRY(object_.fetch(keys));
  outdated_ = outdated_ || seen != object_.stored_revision_;
  if (outdated_) return fail(Errc::conflict);
  return {};
}

Result<std::optional<std::string>> Draft::bytes_of(const std::string& key) {
  for (const Kv::Changes* changes : {&own_, &earlier_}) {
    if (const auto found = changes->find(key); found != changes->end()) return found->second;
  }
  if (!object_.cache_.contains(key)) TRY(fetch({key}));
  std::optional<std::string> value = object_.cache_.at(key);
  if (value ? codec::is_damaged(*value) : TRY(judge_missing(key)) != Absence::proven)
    return object_.damage_under(key);
  return value;
}

// As of the cached revision, and without its key.
Result<KeyValues> Draft::scan(const std::string& prefix) {
  const std::string revision_key = object_.shape_.revision_key;
  const ReadOp op{.object = object_.id_,
                  .keys = {revision_key},
                  .scans = {{.prefix = prefix}},
                  .durability = Durability::deferred};
  Result<ObjectView> view = read_whole(object_.store_, op);
  TRY(tolerate(Errc::not_found, view));
  if ((view ? view->keys[revision_key] : "") != object_.stored_revision_) {
    TRY(fetch({}));
    outdated_ = true;
    return fail(Errc::conflict);
  }
  KeyValues found = view ? std::move(view->pages.front().entries) : KeyValues();
  found.erase(revision_key);
  return found;
}

Result<KeyValues> Draft::bytes_under(const std::string& prefix) {
  INVARIANT(prefix.size() <= object_.shape_.bucket_bytes);
  KeyValues found = TRY(scan(prefix));
  if (is_tallied()) {
    Tally expected = *object_.revision_->tally;
    std::erase_if(expected, [&](const auto& it) { return !it.first.starts_with(prefix); });
    if (tally_of(found, object_.shape_) != expected) return object_.damage_under(prefix);
  }
  for (const Kv::Changes* changes : {&earlier_, &own_}) {
    for (const auto& [key, value] : *changes) {
      if (!value) found.erase(key);
      if (value && key.starts_with(prefix)) found[key] = *value;
    }
  }
  return found;
}

// What a scan has shown of a bucket holds for as long as its tally does, and follows our own writes.
Result<Absence> Draft::judge_missing(const std::string& key) {
  if (!is_tallied()) return Absence::proven;
  const std::string_view name = object_.shape_.bucket_of(key);
  const KeyCount expected = count_in(*object_.revision_->tally, name);
  if (expected.count <= 1) return judge_absence(key, expected, {});

  auto known = object_.buckets_.find(name);
  if (known == object_.buckets_.end() || known->second.expected != expected) {
    GuardedObject::Bucket bucket{.expected = expected};
    for (const auto& [found, value] : TRY(scan(std::string(name)))) {
      if (!codec::is_damaged(value)) bucket.found.add(*bucket.keys.insert(bucket.keys.end(), found));
    }
    known = object_.buckets_.insert_or_assign(std::string(name), std::move(bucket)).first;
  }
  return known->second.keys.contains(key) ? Absence::lost : judge_absence(key, expected, known->second.found);
}

Result<void> Draft::find_out_what_existed() {
  std::vector<std::string> unknown;
  for (const auto& [key, value] : own_) {
    if (!existed_.contains(key)) unknown.push_back(key);
  }
  if (!is_new() &&
      !std::ranges::all_of(unknown, [this](const auto& key) { return object_.cache_.contains(key); }))
    TRY(fetch(unknown));
  for (const std::string& key : unknown) {
    const std::optional<std::string> cached = is_new() ? std::nullopt : object_.cache_.at(key);
    const Absence absence = cached && !codec::is_damaged(*cached) ? Absence::lost : TRY(judge_missing(key));
    if (absence == Absence::unknown) return object_.damage_under(key);
    existed_.emplace_hint(existed_.end(), key, absence != Absence::proven);
  }
  return {};
}

}  // namespace restante::coord
