#include "core/placement/contents.h"

#include <fmt/core.h>

#include "core/coord/whole_read.h"
#include "io/task_group.h"

namespace restante::placement {
namespace {

constexpr std::size_t objects_at_once = 16;
constexpr std::size_t omap_bytes_per_write = 4UZ << 20;

struct Content {
  static constexpr codec::Format format{"object content", 1};
  static auto fields(auto& self) { return std::tie(self.data, self.xattrs, self.omap); }
  bool is_empty() const { return data.empty() && xattrs.empty() && omap.empty(); }

  std::string data;
  KeyValues xattrs;
  KeyValues omap;
};

Result<Content> read_content(ObjectStore& store, const ObjectId& object) {
  ReadOp op{.object = object, .xattrs = true, .scans = {Scan()}};
  ObjectView view = TRY(coord::read_whole(store, op));
  if (view.size > 0) {
    op.data.length = view.size;
    view = TRY(coord::read_whole(store, op));
    if (view.size != view.data.size()) return fail(Errc::busy, object.name + " keeps changing");
  }
  return Content{std::move(view.data), std::move(view.xattrs), std::move(view.pages.front().entries)};
}

Result<void> write_content(ObjectStore& store, const ObjectId& object, const Content& content) {
  WriteOp op{.object = object, .xattrs = content.xattrs};
  if (!content.data.empty()) op.data = content.data;
  std::size_t bytes = content.data.size();
  for (const auto& [key, value] : content.omap) {
    if (bytes + value.size() > omap_bytes_per_write || op.keys.size() == object_limits::page_entries) {
      TRY(store.write_one(op));
      op = {.object = object};
      bytes = 0;
    }
    op.keys.emplace_hint(op.keys.end(), key, value);
    bytes += key.size() + value.size();
  }
  TRY(store.write_one(op));
  return {};
}

// `fetch` gets each object by its stored name, and its plain namespace.
Result<Manifest> walk(ObjectStore& store, const Place& place, std::string_view verb, const Progress& progress,
                      const std::function<Result<Content>(const ObjectId&, const std::string&)>& fetch) {
  progress("listing " + place.text());
  const std::vector<ObjectId> objects =
      TRY(list_generations(store, [&](std::uint64_t generation) { return generation == place.generation; }));
  Manifest manifest;
  TRY(for_each_index(objects.size(), objects_at_once, [&](std::size_t i) -> Result<void> {
    if (is_cancelled()) return fail(Errc::cancelled);
    progress(fmt::format("{} object {} of {}", verb, i + 1, objects.size()));
    const std::string space = StoredSpace::parse(objects[i].space).value().space;
    const Result<Content> content = fetch(objects[i], space);
    TRY(tolerate(Errc::not_found, content));
    if (!content || content->is_empty()) return {};
    const std::string bytes = codec::encode(*content);
    manifest[space + "/" + objects[i].name] = {1, bytes.size(), chunks::Address::hash(bytes)};
    return {};
  }));
  return manifest;
}

}  // namespace

Digest digest_of(const Manifest& manifest) {
  Digest all{.objects = manifest.size()};
  for (const auto& [name, one] : manifest) {
    all.bytes += one.bytes;
    all.hash = chunks::Address::keyed(all.hash, {one.hash.view(), name});
  }
  return all;
}

Result<std::vector<ObjectId>> list_generations(ObjectStore& pool,
                                               const std::function<bool(std::uint64_t)>& wanted) {
  std::vector<ObjectId> objects;
  for (Listing listing{.cursor = ""}; listing.cursor;) {
    if (is_cancelled()) return fail(Errc::cancelled);
    listing = TRY(pool.list({.cursor = *listing.cursor}));
    for (ObjectId& object : listing.objects) {
      const std::optional<StoredSpace> space = StoredSpace::parse(object.space);
      if (space && wanted(space->generation)) objects.push_back(std::move(object));
    }
  }
  return objects;
}

Result<Manifest> read_manifest(const Pools& pools, const Place& place, const Progress& progress) {
  ObjectStore& store = *TRY(pools.store_of(place));
  return walk(store, place, "reading", progress,
              [&](const ObjectId& object, const std::string&) { return read_content(store, object); });
}

// Raising a version needs no guard. If that lands late, after an abort, it can only leave an empty object.
Result<Manifest> copy_place(const Pools& pools, const Place& from, const Place& to,
                            const Progress& progress) {
  ObjectStore& source = *TRY(pools.store_of(from));
  ObjectStore& target = *TRY(pools.store_of(to));
  return walk(source, from, "copying", progress,
              [&](const ObjectId& object, const std::string& space) -> Result<Content> {
                TRY(source.write_one({.object = object}));
                Content content = TRY(read_content(source, object));
                TRY(write_content(target, {Pool::index, to.stored_space(space), object.name}, content));
                return content;
              });
}

}  // namespace restante::placement
