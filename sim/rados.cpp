#include "sim/rados.h"

#include <algorithm>

#include "sim/world.h"

namespace restante::sim {
namespace {

Page page_of(const KeyValues& omap, const Scan& scan) {
  Page page;
  auto entry = scan.after < scan.prefix ? omap.lower_bound(scan.prefix) : omap.upper_bound(scan.after);
  for (; entry != omap.end() && entry->first.starts_with(scan.prefix); ++entry) {
    page.more = page.entries.size() == scan.limit;
    if (page.more) break;
    page.entries.insert(page.entries.end(), *entry);
  }
  return page;
}

}  // namespace

Result<Version> RadosCluster::write(const WriteOp& op) {
  // A placement group's counter serves other objects and failed writes too.
  last_version_ += world_.chance().between(1, 3);
  const auto found = objects_.find(op.object);
  const bool exists = found != objects_.end();
  if (full_ && !op.remove && (op.data || !exists || !op.frees_space)) return fail(Errc::no_space);
  TRY(check_guards(op, exists ? found->second.version : 0,
                   [&](const std::string& key) -> Result<std::string> {
                     return exists && found->second.omap.contains(key) ? found->second.omap.at(key) : "";
                   }));

  if (op.remove) {
    objects_.erase(found);
    signals_.object_removed(op.object);
    return last_version_;
  }
  Object& object = objects_[op.object];
  if (op.data) object.data = *op.data;
  for (const auto& [name, value] : op.xattrs) object.xattrs[name] = value;
  for (const KeyRange& range : op.erase_ranges) {
    object.omap.erase(object.omap.lower_bound(range.begin), object.omap.lower_bound(range.end));
  }
  for (const std::string& key : op.erase_keys) object.omap.erase(key);
  for (const auto& [key, value] : op.keys) object.omap[key] = value;
  return object.version = last_version_;
}

Result<ObjectView> RadosCluster::read(const ReadOp& op) const {
  const auto found = objects_.find(op.object);
  if (found == objects_.end()) return fail(Errc::not_found);
  const Object& object = found->second;

  ObjectView view{.version = object.version, .size = object.data.size()};
  view.data = object.data.substr(std::min(op.data.offset, view.size), op.data.length);
  if (op.xattrs) view.xattrs = object.xattrs;
  for (const std::string& key : op.keys) {
    if (const auto entry = object.omap.find(key); entry != object.omap.end()) view.keys.insert(*entry);
  }
  for (const Scan& scan : op.scans) view.pages.push_back(page_of(object.omap, scan));
  return view;
}

Listing RadosCluster::list(const ListOp& op) const {
  const std::size_t split = op.cursor.find('\0');
  const ObjectId last{op.pool, op.cursor.substr(0, split), op.cursor.substr(split + 1)};
  Listing listing;
  std::uint32_t visited = 0;
  // As on a real cluster, the walk passes through the other namespaces too.
  for (auto entry = objects_.upper_bound(last); entry != objects_.end() && entry->first.pool == op.pool;
       ++entry) {
    const ObjectId& object = entry->first;
    if (!op.space || object.space == *op.space) listing.objects.push_back(object);
    if (++visited == op.limit) {
      listing.cursor = object.space + '\0' + object.name;
      break;
    }
  }
  world_.chance().shuffle(listing.objects);
  return listing;
}

Result<void> RadosCluster::lock(const LockOp& op) {
  if (full_ && (!op.frees_space || !contains(op.object))) return fail(Errc::no_space);
  TRY(signals_.lock(op, Instant(world_.elapsed())));
  TRY(write({.object = op.object, .frees_space = op.frees_space}));
  return {};
}

}  // namespace restante::sim
