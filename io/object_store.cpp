#include "io/object_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/text.h"

namespace restante {
namespace {

Result<void> check_text(std::string_view what, std::string_view text, std::size_t limit) {
  if (text.size() > limit) return fail(Errc::too_large, fmt::format("{} is over {} bytes", what, limit));
  if (text.empty() || text.contains('\0')) {
    return fail(Errc::invalid, fmt::format("{} is empty or holds a NUL", what));
  }
  return {};
}

Result<void> check_key(std::string_view key) { return check_text("a key", key, object_limits::key_bytes); }

Result<void> check_size(std::uint64_t bytes) {
  if (bytes <= object_limits::operation_bytes) return {};
  return fail(Errc::too_large, fmt::format("an operation is over {} bytes", object_limits::operation_bytes));
}

Result<void> check_page_size(std::uint32_t limit) {
  if (limit > 0 && limit <= object_limits::page_entries) return {};
  return fail(Errc::invalid, fmt::format("a page has 1 to {} entries", object_limits::page_entries));
}

Result<void> check_omap_allowed(const ObjectId& object) {
  if (object.pool == Pool::data) return fail(Errc::invalid, "the data pool has no omap");
  return {};
}

Result<void> check_guard(const WriteOp& op, const Guard& guard) {
  switch (guard.kind) {
    case Guard::Kind::exists:
      return {};
    case Guard::Kind::absent:
      if (op.guards.size() > 1 || op.remove) return fail(Errc::invalid, "the guard 'absent' stands alone");
      return {};
    case Guard::Kind::version:
      if (guard.version == 0) return fail(Errc::invalid, "no object has version 0");
      return {};
    case Guard::Kind::key_equals:
    case Guard::Kind::key_below:
      TRY(check_omap_allowed(op.object));
      if (guard.kind == Guard::Kind::key_below && !is_ascii(guard.value)) {
        return fail(Errc::invalid, "the guard 'key_below' takes ASCII only, such as fixed-width hex");
      }
      return check_key(guard.key);
  }
  return fail(Errc::invalid, "unknown kind of guard");
}

}  // namespace

Guard Guard::exists(Site site) { return {.kind = Kind::exists, .site = site}; }

Guard Guard::absent(Site site) { return {.kind = Kind::absent, .site = site}; }

Guard Guard::at_version(Version version, Site site) {
  return {.kind = Kind::version, .version = version, .site = site};
}

Guard Guard::key_equals(std::string key, std::string value, Site site) {
  return {.kind = Kind::key_equals, .key = std::move(key), .value = std::move(value), .site = site};
}

Guard Guard::key_below(std::string key, std::string value, Site site) {
  return {.kind = Kind::key_below, .key = std::move(key), .value = std::move(value), .site = site};
}

bool key_guard_holds(const Guard& guard, std::string_view stored) {
  if (guard.kind == Guard::Kind::key_equals) return stored == guard.value;
  const auto as_ceph_does = [](char c) { return static_cast<signed char>(c); };
  return std::ranges::lexicographical_compare(stored, guard.value, {}, as_ceph_does, as_ceph_does);
}

Result<Version> ObjectStore::write_one(const WriteOp& op) { return std::move(write({&op, 1}).front()); }

Result<ObjectView> ObjectStore::read_one(const ReadOp& op) { return std::move(read({&op, 1}).front()); }

Result<void> validate(const ObjectId& object) {
  TRY(check_text("a namespace", object.space, object_limits::name_bytes));
  return check_text("an object name", object.name, object_limits::name_bytes);
}

Result<void> validate(const WriteOp& op) {
  TRY(validate(op.object));
  for (const Guard& guard : op.guards) TRY(check_guard(op, guard));

  const bool changes_omap = !op.keys.empty() || !op.erase_keys.empty() || !op.erase_ranges.empty();
  if (changes_omap) TRY(check_omap_allowed(op.object));
  if (op.remove && (changes_omap || op.data || !op.xattrs.empty())) {
    return fail(Errc::invalid, "a removal changes nothing else");
  }

  std::uint64_t bytes = op.data ? op.data->size() : 0;
  for (const auto& [name, value] : op.xattrs) {
    TRY(check_text("an xattr name", name, object_limits::xattr_name_bytes));
    if (name.starts_with("lock.")) return fail(Errc::invalid, "xattrs named lock.* belong to locks");
    bytes += name.size() + value.size();
  }
  for (const KeyRange& range : op.erase_ranges) {
    TRY(check_key(range.begin));
    TRY(check_key(range.end));
    if (range.end < range.begin) return fail(Errc::invalid, "a range of keys ends before it begins");
    bytes += range.begin.size() + range.end.size();
  }
  for (const std::string& key : op.erase_keys) {
    TRY(check_key(key));
    bytes += key.size();
  }
  for (const auto& [key, value] : op.keys) {
    TRY(check_key(key));
    bytes += key.size() + value.size();
  }
  return check_size(bytes);
}

Result<void> validate(const ReadOp& op) {
  TRY(validate(op.object));
  if (!op.keys.empty() || !op.scans.empty()) TRY(check_omap_allowed(op.object));
  for (const std::string& key : op.keys) TRY(check_key(key));
  for (const Scan& scan : op.scans) {
    if (!scan.prefix.empty()) TRY(check_key(scan.prefix));
    if (!scan.after.empty()) TRY(check_key(scan.after));
    TRY(check_page_size(scan.limit));
  }
  TRY(check_size(op.data.offset));
  return check_size(op.data.length);
}

Result<void> validate(const ListOp& op) {
  if (op.space) TRY(check_text("a namespace", *op.space, object_limits::name_bytes));
  return check_page_size(op.limit);
}

Result<void> validate(const LockOp& op) {
  TRY(validate(op.object));
  if (op.action != LockOp::Action::release && op.lifetime <= Duration::zero()) {
    return fail(Errc::invalid, "a lock needs a lifetime");
  }
  return check_text("a lock holder", op.holder, object_limits::name_bytes);
}

}  // namespace restante
