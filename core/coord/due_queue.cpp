#include "core/coord/due_queue.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/codec/bytes.h"
#include "core/codec/record.h"

namespace restante::coord {
namespace {

constexpr std::uint32_t shards = 8;

struct StoredEntry : DueQueue::Entry {
  static constexpr codec::Format format{"due queue entry", 1};
  static auto fields(auto& self) { return std::tie(self.due, self.id, self.generation); }
};

std::string key_of(const DueQueue::Entry& entry) {
  const auto due = static_cast<std::uint64_t>(std::max(entry.due, WallTime()).time_since_epoch().count());
  return fmt::format("{}/{}/{}", codec::sortable(due), entry.id, entry.generation);
}

}  // namespace

Result<void> DueQueue::replace(const std::optional<Entry>& from, const std::optional<Entry>& to) {
  INVARIANT(!from || !to || from->id == to->id);
  WriteOp op{.object = shard(codec::crc32c(from ? from->id : to.value().id) % shards)};
  if (from) op.erase_keys = {key_of(*from)};
  if (to) op.keys[key_of(*to)] = codec::encode(StoredEntry{*to});
  TRY(store_.write_one(op));
  return {};
}

Result<std::vector<DueQueue::Entry>> DueQueue::due(WallTime now, std::uint32_t limit) {
  std::vector<Entry> entries = TRY(first_of_each_shard(limit));
  std::erase_if(entries, [now](const Entry& entry) { return entry.due > now; });
  std::ranges::sort(entries);
  entries.resize(std::min<std::size_t>(entries.size(), limit));
  return entries;
}

Result<DueQueue::Depth> DueQueue::depth(WallTime now) {
  Depth depth;
  for (const Entry& entry : TRY(first_of_each_shard(object_limits::page_entries))) {
    ++depth.entries;
    if (entry.due > now) continue;
    ++depth.due;
    depth.delay = std::max(depth.delay, now - entry.due);
  }
  return depth;
}

Result<std::vector<DueQueue::Entry>> DueQueue::first_of_each_shard(std::uint32_t limit) {
  std::vector<ReadOp> ops;
  ops.reserve(shards);
  for (std::uint32_t i = 0; i < shards; ++i) ops.push_back({.object = shard(i), .scans = {{.limit = limit}}});
  std::vector<Entry> entries;
  for (const Result<ObjectView>& view : store_.read(ops)) {
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    if (!view) continue;
    for (const auto& [key, bytes] : view->pages.front().entries) {
      const Result<StoredEntry> entry = codec::decode<StoredEntry>(bytes);
      if (entry) entries.push_back(*entry);
    }
  }
  return entries;
}

ObjectId DueQueue::shard(std::uint32_t number) const {
  return {Pool::index, space_, fmt::format("due.{}/{}", name_, number)};
}

}  // namespace restante::coord
