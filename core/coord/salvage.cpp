#include "core/coord/salvage.h"

#include <algorithm>

#include "core/codec/seal.h"
#include "core/coord/whole_read.h"

namespace restante::coord {
namespace {

constexpr int max_salvages = 16;

// On the embedded store this also replaces an object that cannot be read at all with an empty one.
Result<void> touch(ObjectStore& store, const ObjectId& object) {
  TRY(store.write_one({.object = object, .durability = Durability::deferred}));
  return {};
}

// A key can be damaged into one that no operation may name. The embedded store's own scrub drops those.
bool can_be_named(const std::string& key) { return !key.empty() && !key.contains('\0'); }

WriteOp replacement_for(const ObjectId& object, const ObjectView& view, Remains& remains, const Shape& shape,
                        Random& random) {
  // After a lost revision, a writer in doubt must not conclude from the number that its write has not landed.
  Revision next =
      remains.revision.value_or(Revision{random.between(1ULL << 32, 1ULL << 40)}).followed_by(random.next());
  next.tally = tally_of(remains.values, shape);
  remains.put(shape.revision_key, next);

  WriteOp op{
      .object = object, .guards = {Guard::at_version(view.version)}, .durability = Durability::deferred};
  const KeyValues& stored = view.pages.front().entries;
  for (const auto& [key, value] : stored) {
    if (!remains.values.contains(key) && can_be_named(key)) op.erase_keys.push_back(key);
  }
  std::ranges::set_difference(remains.values, stored, std::inserter(op.keys, op.keys.end()));
  return op;
}

}  // namespace

Remains::Remains(const KeyValues& stored, const Shape& shape)
    : values(stored), shape_(shape), found_(tally_of(stored, shape)) {
  const bool has_damage =
      std::erase_if(values, [](const auto& it) { return codec::is_damaged(it.second); }) > 0;
  revision = find<Revision>(shape.revision_key);
  values.erase(shape.revision_key);
  is_whole_ = !has_damage && has_all_under("");
}

bool Remains::has_all_under(std::string_view prefix) const {
  if (!revision) return false;
  const Tally& expected = revision->tally ? *revision->tally : found_;
  return std::ranges::all_of(expected,
                             [&](const auto& it) {
                               return !it.first.starts_with(prefix) ||
                                      it.second == count_in(found_, it.first);
                             }) &&
         std::ranges::all_of(found_, [&](const auto& it) {
           return !it.first.starts_with(prefix) || expected.contains(it.first);
         });
}

bool Remains::may_have_lost(std::string_view key) const {
  if (!revision || !revision->tally) return true;
  const std::string_view bucket = shape_.bucket_of(key);
  return judge_absence(key, count_in(*revision->tally, bucket), count_in(found_, bucket)) != Absence::proven;
}

void Remains::erase_under(const std::string& prefix) {
  std::erase_if(values, [&](const auto& it) { return it.first.starts_with(prefix); });
}

Result<void> salvage(ObjectStore& store, Random& random, const ObjectId& object,
                     const std::function<Result<bool>(Remains&)>& mend, const Shape& shape) {
  for (int attempt = 0; attempt < max_salvages; ++attempt) {
    const Result<ObjectView> view = read_whole(store, {.object = object, .scans = {Scan()}});
    if (failed_with(view, Errc::not_found) || failed_with(view, Errc::corrupt)) {
      TRY(touch(store, object));  // "Absent" can recur, so the write is guarded by a version.
      continue;
    }
    if (!view) return std::unexpected(view.error());
    Remains remains(view->pages.front().entries, shape);
    const bool is_needed = TRY(mend(remains));
    if (!is_needed || !remains.is_understood) return remains.is_understood;
    const Result<Version> written = store.write_one(replacement_for(object, *view, remains, shape, random));
    if (written) return {};
    if (!failed_with(written, Errc::not_found)) TRY(tolerate(Errc::conflict, written));
  }
  return fail(Errc::busy, object.name + " keeps changing");
}

Result<std::vector<std::string>> find_damaged_keys(ObjectStore& store, const ObjectId& object, bool erases) {
  std::vector<std::string> damaged;
  for (ReadOp op{.object = object, .scans = {Scan()}};;) {
    const Result<ObjectView> view = store.read_one(op);
    if (failed_with(view, Errc::not_found)) return damaged;
    if (failed_with(view, Errc::corrupt)) {
      if (erases) TRY(touch(store, object));
      return std::vector<std::string>{""};
    }
    if (!view) return std::unexpected(view.error());
    for (const auto& [key, value] : view->pages.front().entries) {
      if (!can_be_named(key)) continue;
      op.scans.front().after = key;
      if (!codec::is_damaged(value)) continue;
      damaged.push_back(key);
      if (!erases) continue;
      const WriteOp erasure{.object = object,
                            .guards = {Guard::key_equals(key, value)},
                            .erase_keys = {key},
                            .durability = Durability::deferred};
      TRY(tolerate(Errc::conflict, store.write_one(erasure)));
    }
    if (!view->pages.front().more) return damaged;
  }
}

}  // namespace restante::coord
