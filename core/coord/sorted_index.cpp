#include "core/coord/sorted_index.h"

#include <fmt/core.h>

#include "core/codec/bytes.h"

namespace restante::coord {
namespace {

constexpr std::uint32_t entries_per_walk = 32'768;

}  // namespace

Result<void> SortedIndex::put(const std::string& key, const std::string& value) {
  TRY(store_.write_one({.object = shard_of(key), .keys = {{key, value}}}));
  return {};
}

Result<void> SortedIndex::erase(const std::string& key) {
  return tolerate(
      Errc::not_found,
      store_.write_one({.object = shard_of(key), .guards = {Guard::exists()}, .erase_keys = {key}}));
}

Result<void> SortedIndex::for_each(std::string after, const Visitor& visit) {
  for (;;) {
    const Page next = TRY(page(after, entries_per_walk));
    for (const auto& [key, value] : next.entries) TRY(visit(key, value));
    if (!next.more) return {};
    after = next.entries.rbegin()->first;
  }
}

Result<Page> SortedIndex::page(const std::string& after, std::uint32_t limit) {
  const std::uint32_t count = shards();
  std::vector<ReadOp> ops;
  ops.reserve(count);
  // The keys are spread evenly, so each shard has about its share of the page.
  const std::uint32_t share = std::min(2 * limit / count + 8, object_limits::page_entries);
  for (std::uint32_t number = 0; number < count; ++number) {
    ops.push_back({.object = shard(number), .scans = {{.after = after, .limit = share}}});
  }

  Page page;
  std::optional<std::string> complete_up_to;
  for (Result<ObjectView>& view : store_.read(ops)) {
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    if (!view) continue;
    Page& part = view->pages.front();
    if (part.more && (!complete_up_to || part.entries.rbegin()->first < *complete_up_to)) {
      complete_up_to = part.entries.rbegin()->first;
    }
    page.entries.merge(part.entries);
  }
  if (complete_up_to) page.entries.erase(page.entries.upper_bound(*complete_up_to), page.entries.end());
  page.more = complete_up_to || page.entries.size() > limit;
  while (page.entries.size() > limit) page.entries.erase(std::prev(page.entries.end()));
  return page;
}

ObjectId SortedIndex::shard(std::uint32_t number) const {
  return {Pool::index, definition_.space, fmt::format("ix.{}/{}", definition_.name, number)};
}

ObjectId SortedIndex::shard_of(std::string_view key) const {
  return shard(codec::crc32c(key.substr(0, key.find(definition_.stem_end))) % shards());
}

}  // namespace restante::coord
