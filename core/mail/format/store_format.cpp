#include "core/mail/format/store_format.h"

#include "core/mail/format/upgrade.h"
#include "core/mail/ids.h"
#include "io/scheduler.h"

namespace restante::mail {
namespace {

constexpr Duration look_interval = 1min;

}  // namespace

// In namespaces that any cephx caps for a store allow. No account has the id of zeros.
ObjectId marker_object(Pool pool) {
  return {pool, pool == Pool::index ? "~accounts" : AccountId().hex(), "format"};
}

StoreFormat::StoreFormat(const Ports& ports, ObjectStore& store, std::uint32_t new_directory_shards)
    : ports_(ports),
      unchecked_(store),
      store_(store, coord::CheckedStore::accept_unsealed),
      new_directory_shards_(new_directory_shards) {}

Result<std::optional<StoreFormat::Marker>> StoreFormat::load(bool writes) {
  if (marker_ && (marker_->is_converted || deadline_in(0s) < next_look_)) return marker_;
  if (marker_) {
    next_look_ = deadline_in(look_interval);
    const Result<std::optional<Marker>> newer = read(Pool::index);
    if (newer && *newer && (*newer)->is_converted) marker_ = *newer;
    return marker_;
  }
  // Not under the lock, so that callers do not queue up for one timeout each while the store is away.
  if (const std::optional<Marker> found = TRY(read(Pool::index)); found && !marker_) marker_ = found;
  if (!marker_) {
    const Mutex::Lock lock(loading_);
    if (!marker_) marker_ = TRY(find_or_make(writes));
  }
  next_look_ = deadline_in(look_interval);
  return marker_;
}

// The data pool's marker comes first, so that it is there whenever the other has been.
Result<std::optional<StoreFormat::Marker>> StoreFormat::find_or_make(bool writes) {
  const Shield shield;
  const FreeingSpace freeing;  // A full store has to open before it can be emptied.
  std::optional<Marker> marker = TRY(read(Pool::data));
  if (marker) {
    (void)write(Pool::index, *marker);
    return marker;
  }
  if (!writes && !TRY(has_been_used(store_))) return std::nullopt;
  marker = TRY(upgrade_store(ports_, unchecked_, new_directory_shards_));
  TRY(tolerate(Errc::no_space, write(Pool::data, *marker)));
  TRY(tolerate(Errc::no_space, write(Pool::index, *marker)));
  return marker;
}

Result<void> StoreFormat::mark_converted() {
  Marker converted = TRY(load(true)).value();
  // Once either says so, a missing one counts as lost.
  TRY(write(Pool::index, converted));
  converted.is_converted = true;
  for (const Pool pool : {Pool::data, Pool::index}) TRY(write(pool, converted));
  marker_ = converted;  // Not before, or nobody would try a failed write again.
  return {};
}

Result<void> StoreFormat::check_markers() {
  // A store that was full when it was first opened gets its markers at the end of its conversion.
  if (!TRY(load(false)).value_or(Marker()).is_converted) return {};
  for (const Pool pool : {Pool::data, Pool::index}) {
    if (!TRY(read(pool))) return fail(Errc::corrupt, "the store has lost a marker of its format");
  }
  return {};
}

Result<void> StoreFormat::write_markers() {
  const Marker marker = TRY(load(true)).value();
  TRY(write(Pool::data, marker));
  return write(Pool::index, marker);
}

Result<std::optional<StoreFormat::Marker>> StoreFormat::read(Pool pool) {
  Result<ObjectView> view = store_.read_one({.object = marker_object(pool), .xattrs = true});
  const Result<Marker> marker =
      view ? codec::decode<Marker>(view->xattrs[marker_xattr]) : std::unexpected(view.error());
  TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, marker)));
  return marker ? std::optional(*marker) : std::nullopt;
}

Result<void> StoreFormat::write(Pool pool, const Marker& marker) {
  WriteOp op{.object = marker_object(pool), .xattrs = {{marker_xattr, codec::encode(marker)}}};
  if (marker.is_converted) return without_value(store_.write_one(op));
  // It replaces no other marker, or a write that lands late could take the conversion back.
  Result<ObjectView> view = store_.read_one({.object = op.object, .xattrs = true});
  TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
  if (view && codec::decode<Marker>(view->xattrs[marker_xattr])) return {};
  op.guards = {view ? Guard::at_version(view->version) : Guard::absent()};
  return tolerate(Errc::conflict, tolerate(Errc::exists, store_.write_one(op)));
}

}  // namespace restante::mail
