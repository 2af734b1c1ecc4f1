#include "core/mail/account/front_end_index.h"

#include <fmt/core.h>

#include "core/coord/salvage.h"
#include "core/coord/whole_read.h"

namespace restante::mail {
namespace {
// Fixed for good. Six million keys stay below Ceph's warning about large objects.
constexpr std::uint32_t shards = 32;
}  // namespace

Result<KeyValues> FrontEndIndex::read(const std::string& stem) {
  Result<ObjectView> view = coord::read_whole(
      account_.context().store(), {.object = object_for(stem), .scans = {{.prefix = stem + '/'}}});
  TRY(tolerate(Errc::not_found, view));
  return view ? std::move(view->pages.front().entries) : KeyValues();
}

Result<void> FrontEndIndex::write(const Kv::Changes& changes) {
  std::map<ObjectId, WriteOp> by_object;
  for (const auto& [key, value] : changes) {
    WriteOp& op = by_object[object_for(key)];
    if (value) op.keys.emplace(key, *value);
    if (!value) op.erase_keys.push_back(key);
  }
  std::vector<WriteOp> ops;
  ops.reserve(by_object.size());
  for (auto& [id, op] : by_object) {
    op.object = id;
    op.durability = Durability::deferred;
    ops.push_back(std::move(op));
  }
  for (const Result<Version>& written : account_.context().store().write(ops)) TRY(written);
  return {};
}

Result<void> FrontEndIndex::for_each_page(const PageVisitor& visit) {
  for (const ObjectId& id : objects()) TRY(scan(id, "", visit));
  return {};
}

Result<void> FrontEndIndex::for_each_page(const std::string& stem, const PageVisitor& visit) {
  return scan(object_for(stem), stem + '/', visit);
}

Result<void> FrontEndIndex::scan(const ObjectId& id, const std::string& prefix, const PageVisitor& visit) {
  for (ReadOp op{.object = id, .scans = {{.prefix = prefix}}};;) {
    const Result<ObjectView> view = account_.context().store().read_one(op);
    TRY(tolerate(Errc::not_found, view));
    if (view) TRY(visit(view->pages.front().entries));
    if (!view || !view->pages.front().more) return {};
    op.scans.front().after = view->pages.front().entries.rbegin()->first;
  }
}

Result<void> FrontEndIndex::check(bool erases) {
  Result<void> whole;
  for (const ObjectId& id : objects()) {
    if (!TRY(coord::find_damaged_keys(account_.context().store(), id, erases)).empty())
      whole = fail(Errc::corrupt, id.name + " has damaged values");
  }
  return whole;
}

std::vector<ObjectId> FrontEndIndex::objects() const {
  std::vector<ObjectId> all;
  all.reserve(shards);
  for (std::uint32_t number = 0; number < shards; ++number) all.push_back(object(number));
  return all;
}

ObjectId FrontEndIndex::object(std::uint32_t number) const {
  return {Pool::index, account_.id().hex(), fmt::format("ix/{}/{}", name_, number)};
}

ObjectId FrontEndIndex::object_for(std::string_view key) const {
  return object(codec::crc32c(key.substr(0, key.find('/'))) % shards);
}

}  // namespace restante::mail
