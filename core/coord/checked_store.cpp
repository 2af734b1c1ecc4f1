#include "core/coord/checked_store.h"

#include <algorithm>

#include "core/codec/seal.h"
#include "io/scheduler.h"

namespace restante::coord {
namespace {

constexpr std::uint32_t sealed_at_once = 128;
constexpr int max_sealing_conflicts = 64;

// Not the pool, since one Ceph pool can serve as both.
codec::Place place_of(const ObjectId& object) { return codec::Place{object.space, object.name}; }

bool names_a_value(const Guard& guard) {
  return guard.kind == Guard::Kind::key_equals && !guard.value.empty() && !codec::is_damaged(guard.value);
}

WriteOp with_seals(WriteOp op) {
  const codec::Place place = place_of(op.object);
  for (KeyValues* values : {&op.keys, &op.xattrs}) {
    for (auto& [key, value] : *values) value = (place / key).seal(value);
  }
  for (Guard& guard : op.guards) {
    INVARIANT(guard.kind != Guard::Kind::key_below);
    guard.value = names_a_value(guard) ? (place / guard.key).seal(guard.value) : guard.value.erase(0, 1);
  }
  op.frees_space = op.frees_space || FreeingSpace::is_active();
  return op;
}

void check_seals(const ObjectId& object, bool accepts_unsealed, ObjectView& view) {
  const codec::Place place = place_of(object);
  for (auto& [key, value] : view.keys) (place / key).unseal(value, accepts_unsealed);
  for (Page& page : view.pages) {
    for (auto& [key, value] : page.entries) (place / key).unseal(value, accepts_unsealed);
  }
  // Only blobs of 0.1.0 have xattrs. Those are records of format 1 with checksums of their own, and stay.
  for (auto& [name, value] : view.xattrs) (place / name).unseal(value, value.starts_with('\1'));
}

// Callers give most other codes a meaning, such as "no such user" or "it may have landed".
template <class Answer>
std::vector<Result<Answer>> shut_out(std::size_t count, const Error& cause) {
  const bool is_telling = cause.code == Errc::unsupported || cause.code == Errc::no_space;
  std::vector<Result<Answer>> answers(count,
                                      fail(is_telling ? cause.code : Errc::unavailable, cause.message));
  return answers;
}

}  // namespace

std::vector<Result<Version>> CheckedStore::write(std::span<const WriteOp> ops) {
  const Result<bool> accepts_unsealed = gate_(true);
  if (!accepts_unsealed) return shut_out<Version>(ops.size(), accepts_unsealed.error());
  std::vector<WriteOp> sealed;
  sealed.reserve(ops.size());
  for (const WriteOp& op : ops) sealed.push_back(with_seals(op));
  std::vector<Result<Version>> answers = store_.write(sealed);
  const auto lacks_space = [](const Result<Version>& it) { return failed_with(it, Errc::no_space); };
  if (shortage_listener_ && std::ranges::any_of(answers, lacks_space)) shortage_listener_();

  // The value that a guard names may not have been sealed yet.
  for (std::size_t i = 0; i < ops.size() && *accepts_unsealed; ++i) {
    if (!failed_with(answers[i], Errc::conflict) || std::ranges::none_of(ops[i].guards, names_a_value))
      continue;
    sealed[i].guards = ops[i].guards;
    answers[i] = store_.write_one(sealed[i]);
  }
  return answers;
}

std::vector<Result<ObjectView>> CheckedStore::read(std::span<const ReadOp> ops) {
  const Result<bool> accepts_unsealed = gate_(false);
  if (!accepts_unsealed) return shut_out<ObjectView>(ops.size(), accepts_unsealed.error());
  std::vector<Result<ObjectView>> views = store_.read(ops);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    if (views[i]) check_seals(ops[i].object, *accepts_unsealed, *views[i]);
  }
  return views;
}

Result<void> CheckedStore::lock(const LockOp& op) {
  LockOp marked = op;
  marked.frees_space = FreeingSpace::is_active();
  return store_.lock(marked);
}

// No value changes for its readers, so the write needs no new revision. It is guarded key by key, and so gets
// through in a busy object.
Result<void> seal_old_values(ObjectStore& store, const ObjectId& object) {
  ReadOp next{.object = object, .scans = {{.limit = sealed_at_once}}, .durability = Durability::deferred};
  for (int conflicts = 0; conflicts < max_sealing_conflicts;) {
    const Result<ObjectView> view = store.read_one(next);
    if (!view) return tolerate(Errc::not_found, view);
    const Page& page = view->pages.front();
    WriteOp op{.object = object,
               .guards = {Guard::exists()},
               .durability = Durability::deferred,
               .frees_space = FreeingSpace::is_active()};
    for (const auto& [key, stored] : page.entries) {
      const codec::Place place = place_of(object) / key;
      std::string value = stored;
      place.unseal(value, true);
      if (value != stored) continue;  // It is sealed, or damaged.
      op.guards.push_back(Guard::key_equals(key, stored));
      op.keys[key] = place.seal(stored);
    }
    const Result<Version> written = op.keys.empty() ? Version() : store.write_one(op);
    if (failed_with(written, Errc::conflict)) {
      ++conflicts;
      continue;
    }
    if (!written || !page.more) return tolerate(Errc::not_found, written);
    next.scans.front().after = page.entries.rbegin()->first;
    conflicts = 0;
  }
  return fail(Errc::busy, object.name + " keeps changing");
}

}  // namespace restante::coord
