#include "tests/contracts/object_store_model.h"

#include <algorithm>

namespace restante {
namespace {

using Kind = Guard::Kind;

bool sorts_before(std::string_view a, std::string_view b) {
  const auto byte = [](char c) { return static_cast<unsigned char>(c); };
  return std::ranges::lexicographical_compare(a, b, {}, byte, byte);
}

// Values, unlike keys, sort with 0x80 first and 0x7f last.
std::string shifted(std::string value) {
  for (char& c : value) c = static_cast<char>(c ^ 0x80);
  return value;
}

bool holds(const Guard& guard, KeyValues omap, bool changed_in_batch) {
  if (guard.kind == Kind::version) return guard.version == StoreModel::current_version && !changed_in_batch;
  if (guard.kind == Kind::key_equals) return omap[guard.key] == guard.value;
  if (guard.kind == Kind::key_below) return sorts_before(shifted(omap[guard.key]), shifted(guard.value));
  return true;
}

Page scan_of(const KeyValues& omap, const Scan& scan) {
  Page page;
  for (const auto& [key, value] : omap) {
    if (!key.starts_with(scan.prefix) || !sorts_before(scan.after, key)) continue;
    if (page.entries.size() < scan.limit) {
      page.entries[key] = value;
    } else {
      page.more = true;
    }
  }
  return page;
}

}  // namespace

std::vector<Result<void>> StoreModel::write(const std::vector<WriteOp>& batch) {
  std::vector<Result<void>> answers;
  std::set<ObjectId> changed;
  for (const WriteOp& op : batch) {
    if (answers.emplace_back(write_one(op, changed.contains(op.object)))) changed.insert(op.object);
  }
  return answers;
}

Result<void> StoreModel::write_one(const WriteOp& op, bool changed_in_batch) {
  const auto has = [&](Kind kind) { return std::ranges::count(op.guards, kind, &Guard::kind) > 0; };
  const bool exists = objects_.contains(op.object);
  if (exists && has(Kind::absent)) return fail(Errc::exists);
  if (!exists && (op.remove || has(Kind::exists) || has(Kind::version))) return fail(Errc::not_found);

  Object object = exists ? objects_.at(op.object) : Object();
  for (const Guard& guard : op.guards) {
    if (!holds(guard, object.omap, changed_in_batch)) return fail(Errc::conflict);
  }
  objects_.erase(op.object);
  if (op.remove) return {};

  object.data = op.data.value_or(object.data);
  for (const auto& [name, value] : op.xattrs) object.xattrs[name] = value;
  std::erase_if(object.omap, [&](const auto& entry) {
    const auto covers = [&](const KeyRange& range) {
      return !sorts_before(entry.first, range.begin) && sorts_before(entry.first, range.end);
    };
    return std::ranges::any_of(op.erase_ranges, covers) || std::ranges::count(op.erase_keys, entry.first) > 0;
  });
  for (const auto& [key, value] : op.keys) object.omap[key] = value;
  objects_[op.object] = object;
  return {};
}

Result<ObjectView> StoreModel::read(const ReadOp& op) const {
  if (!objects_.contains(op.object)) return fail(Errc::not_found);
  const Object& object = objects_.at(op.object);
  ObjectView view{.size = object.data.size()};
  if (op.data.offset < view.size) view.data = object.data.substr(op.data.offset, op.data.length);
  if (op.xattrs) view.xattrs = object.xattrs;
  for (const std::string& key : op.keys) {
    if (object.omap.contains(key)) view.keys[key] = object.omap.at(key);
  }
  for (const Scan& scan : op.scans) view.pages.push_back(scan_of(object.omap, scan));
  return view;
}

Result<void> StoreModel::lock(const LockOp& op) {
  const std::string holder = objects_.contains(op.object) ? objects_.at(op.object).holder : "";
  if (holder != op.holder) {
    if (op.action != LockOp::Action::take) return fail(Errc::not_found);
    if (!holder.empty()) return fail(Errc::busy);
  }
  objects_[op.object].holder = op.action == LockOp::Action::release ? "" : op.holder;
  return {};
}

std::multiset<std::string> StoreModel::names(Pool pool, const std::string& space) const {
  std::multiset<std::string> found;
  for (const auto& [id, object] : objects_) {
    if (id.pool == pool && id.space == space) found.insert(id.name);
  }
  return found;
}

}  // namespace restante
