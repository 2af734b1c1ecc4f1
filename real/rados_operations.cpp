#include "real/rados_operations.h"

#include <fmt/core.h>

#include <ranges>

#include "io/scheduler.h"

namespace restante::real {
namespace {

// librados resends unseen, and an OSD recognises a resend only among the last 3,000 writes of its
// placement group. An older one runs again, and its guard then fails on its own first run. No group takes
// that many writes in this time, so only a refusal that comes sooner proves that nothing has landed.
constexpr Duration trusted_refusal = 1s;

// Strings as the parallel arrays that the C API takes.
struct CStrings {
  explicit CStrings(const auto& strings) {
    for (const std::string& text : strings) {
      starts.push_back(text.data());
      lengths.push_back(text.size());
    }
  }
  std::vector<const char*> starts;
  std::vector<std::size_t> lengths;
};

KeyValues entries_of(rados_omap_iter_t iterator) {
  KeyValues entries;
  char* key = nullptr;
  char* value = nullptr;
  std::size_t key_length = 0;
  std::size_t value_length = 0;
  while (rados_omap_get_next2(iterator, &key, &value, &key_length, &value_length) == 0 && key != nullptr) {
    entries.emplace_hint(entries.end(), std::string_view(key, key_length),
                         std::string_view(value, value_length));
  }
  return entries;
}

KeyValues xattrs_of(rados_xattrs_iter_t iterator) {
  KeyValues xattrs;
  const char* name = nullptr;
  const char* value = nullptr;
  std::size_t length = 0;
  while (rados_getxattrs_next(iterator, &name, &value, &length) == 0 && name != nullptr) {
    if (!std::string_view(name).starts_with("lock.")) xattrs.emplace(name, std::string_view(value, length));
  }
  return xattrs;
}

// librados gives ENOENT for every operation on a pool that its map lacks. This asks the same map, not the
// cluster.
bool is_deleted(rados_ioctx_t pool) {
  char no_room = 0;
  return rados_ioctx_get_pool_name(pool, &no_room, 1) == -ENOENT;
}

}  // namespace

std::unexpected<Error> rados_failure(rados_ioctx_t pool, int status, Errc otherwise) {
  if (status == -ENOENT && is_deleted(pool)) {
    return fail(otherwise,
                fmt::format("the Ceph pool with id {} has been deleted; restart to use another of its name",
                            rados_ioctx_get_id(pool)));
  }
  switch (-status) {
    case ENOENT:
      return fail(Errc::not_found);
    case EEXIST:
      return fail(Errc::exists);
    case EBUSY:
      return fail(Errc::busy);
    case ECANCELED:
    case ERANGE:
    case EOVERFLOW:
      return fail(Errc::conflict);
    case ENOSPC:
    case EDQUOT:
      return fail(Errc::no_space, "the Ceph pool is full");
    default:
      return fail(otherwise, system_failure("Ceph", -status).error().message);
  }
}

RadosCall::RadosCall(Loop& loop) : loop_(loop), started_(loop.now()) {
  const auto finished = [](rados_completion_t /*completion*/, void* argument) {
    auto* call = static_cast<RadosCall*>(argument);
    call->took_ = call->loop_.now() - call->started_;
    call->loop_.post([call] { call->done_.set(); });
  };
  INVARIANT(rados_aio_create_completion2(this, finished, &completion_) == 0);
}

int RadosCall::wait() {
  done_.wait_shielded();
  return status_ < 0 ? status_ : rados_aio_get_return_value(completion_);
}

bool RadosCall::ends_by(Instant deadline) {
  const Shield shield;
  return done_.wait(deadline).has_value();
}

// FULL_TRY gets a write past a full pool, but also past the OSD's own last limit, behind which it aborts. So
// only what frees space has it. Such a write can overtake one that the pool holds up, which is then a late
// write like any other.
RadosWrite::RadosWrite(Loop& loop, rados_ioctx_t context, const WriteOp& op) : pool_(context), call_(loop) {
  add_guards(op);
  add_changes(op);
  const int flags = op.frees_space || op.remove ? LIBRADOS_OPERATION_FULL_TRY : LIBRADOS_OPERATION_NOFLAG;
  call_.start([&](rados_completion_t completion) {
    return rados_aio_write_op_operate(steps_, context, completion, op.object.name.c_str(), nullptr, flags);
  });
}

void RadosWrite::add_guards(const WriteOp& op) {
  using Kind = Guard::Kind;
  const auto has = [&](Kind kind) {
    return std::ranges::find(op.guards, kind, &Guard::kind) != op.guards.end();
  };
  if (op.remove || has(Kind::exists) || has(Kind::version)) rados_write_op_assert_exists(steps_);
  for (const Guard& guard : op.guards) {
    if (guard.kind == Kind::version) rados_write_op_assert_version(steps_, guard.version);
  }
  // Creating first lets key guards and erasures work on a missing object, and always raises the version.
  if (!op.remove) {
    rados_write_op_create(steps_, has(Kind::absent) ? LIBRADOS_CREATE_EXCLUSIVE : LIBRADOS_CREATE_IDEMPOTENT,
                          nullptr);
  }
  for (const Guard& guard : op.guards) {
    if (guard.kind != Kind::key_equals && guard.kind != Kind::key_below) continue;
    rados_write_op_omap_cmp2(
        steps_, guard.key.data(),
        guard.kind == Kind::key_equals ? LIBRADOS_CMPXATTR_OP_EQ : LIBRADOS_CMPXATTR_OP_LT,
        guard.value.data(), guard.key.size(), guard.value.size(), nullptr);
  }
}

void RadosWrite::add_changes(const WriteOp& op) {
  if (op.remove) rados_write_op_remove(steps_);
  if (op.data) rados_write_op_write_full(steps_, op.data->data(), op.data->size());
  for (const auto& [name, value] : op.xattrs)
    rados_write_op_setxattr(steps_, name.c_str(), value.data(), value.size());
  for (const auto& [begin, end] : op.erase_ranges) {
    rados_write_op_omap_rm_range2(steps_, begin.data(), begin.size(), end.data(), end.size());
  }
  if (!op.erase_keys.empty()) {
    const CStrings keys(op.erase_keys);
    rados_write_op_omap_rm_keys2(steps_, keys.starts.data(), keys.lengths.data(), keys.starts.size());
  }
  if (!op.keys.empty()) {
    const CStrings keys(op.keys | std::views::keys);
    const CStrings values(op.keys | std::views::values);
    rados_write_op_omap_set2(steps_, keys.starts.data(), values.starts.data(), keys.lengths.data(),
                             values.lengths.data(), keys.starts.size());
  }
}

void RadosWrite::give_up() {
  is_given_up_ = true;
  call_.cancel(pool_);
}

Result<Version> RadosWrite::wait() {
  const int status = call_.wait();
  if (status >= 0) return call_.version();
  if (is_given_up_) return fail(Errc::outcome_unknown, "the Ceph pool is full");
  std::unexpected<Error> failure = rados_failure(pool_, status, Errc::outcome_unknown);
  if (call_.took() > trusted_refusal) failure.error().code = Errc::outcome_unknown;
  return failure;
}

RadosRead::RadosRead(Loop& loop, rados_ioctx_t context, const ReadOp& op) : pool_(context), call_(loop) {
  rados_read_op_stat(steps_, &view_.size, nullptr, nullptr);
  if (op.data.length > 0) {  // A length of 0 would mean everything.
    // Callers ask for the most that there can be, so filling it would cost more than the read.
    view_.data.resize_and_overwrite(op.data.length, [&](char*, std::size_t) { return op.data.length; });
    rados_read_op_read(steps_, op.data.offset, op.data.length, view_.data.data(), &bytes_read_, nullptr);
  }
  if (op.xattrs) rados_read_op_getxattrs(steps_, &xattrs_, nullptr);
  if (!op.keys.empty()) {
    const CStrings keys(op.keys);
    rados_read_op_omap_get_vals_by_keys2(steps_, keys.starts.data(), keys.starts.size(), keys.lengths.data(),
                                         &keys_, nullptr);
  }
  for (const Scan& scan : op.scans) {
    PendingPage& page = pages_.emplace_back();
    rados_read_op_omap_get_vals2(steps_, scan.after.c_str(), scan.prefix.c_str(), scan.limit, &page.entries,
                                 &page.more, nullptr);
  }
  call_.start([&](rados_completion_t completion) {
    return rados_aio_read_op_operate(steps_, context, completion, op.object.name.c_str(), 0);
  });
}

RadosRead::~RadosRead() {
  rados_release_read_op(steps_);
  if (xattrs_ != nullptr) rados_getxattrs_end(xattrs_);
  if (keys_ != nullptr) rados_omap_get_end(keys_);
  for (const PendingPage& page : pages_) rados_omap_get_end(page.entries);
}

Result<ObjectView> RadosRead::wait() {
  if (const int status = call_.wait(); status < 0) return rados_failure(pool_, status, Errc::unavailable);
  view_.version = call_.version();
  view_.data.resize(bytes_read_);
  if (xattrs_ != nullptr) view_.xattrs = xattrs_of(xattrs_);
  if (keys_ != nullptr) view_.keys = entries_of(keys_);
  for (const PendingPage& page : pages_) view_.pages.push_back({entries_of(page.entries), page.more != 0});
  return std::move(view_);
}

}  // namespace restante::real
