#include "core/coord/sorted_index.h"

#include <fmt/core.h>

#include "core/codec/bytes.h"
#include "core/codec/record.h"

namespace restante::coord {
namespace {

constexpr const char* head_key = "head";
constexpr std::uint32_t entries_per_walk = 32'768;

struct Head {
  static constexpr codec::Format format{"sorted index", 1};
  static auto fields(auto& self) { return std::tie(self.shards); }

  std::uint32_t shards = 0;
};

}  // namespace

Result<KeyValues> SortedIndex::get(const std::vector<std::string>& keys) {
  const std::optional<std::uint32_t> count = TRY(shard_count());
  if (!count) return KeyValues();
  const ObjectId object = shard_of(keys.at(0), *count);
  for (const std::string& key : keys) INVARIANT(shard_of(key, *count) == object);
  Result<ObjectView> view = store_.read_one({.object = object, .keys = keys});
  TRY(tolerate(Errc::not_found, view));
  return view ? std::move(view->keys) : KeyValues();
}

Result<void> SortedIndex::replace(const std::string& key, const std::string& expected,
                                  const std::string& value) {
  const std::uint32_t count = TRY(create_head());
  WriteOp op{.object = shard_of(key, count), .keys = {{key, value}}};
  op.guards = {Guard::key_equals(key, expected)};
  const Result<Version> first = store_.write_one(op);
  if (!failed_with(first, Errc::outcome_unknown))
    return first ? Result<void>() : std::unexpected(first.error());

  // Sent again, it lands now, or its guard has failed for good and a look can tell.
  if (store_.write_one(op)) return {};
  const Result<KeyValues> found = get({key});
  if (found && found->contains(key) && found->at(key) == value) return {};
  return std::unexpected(first.error());
}

Result<void> SortedIndex::put(const std::string& key, const std::string& value) {
  const std::uint32_t count = TRY(create_head());
  TRY(store_.write_one({.object = shard_of(key, count), .keys = {{key, value}}}));
  return {};
}

Result<void> SortedIndex::erase(const std::string& key) {
  const std::optional<std::uint32_t> count = TRY(shard_count());
  if (count) TRY(store_.write_one({.object = shard_of(key, *count), .erase_keys = {key}}));
  return {};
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
  const std::uint32_t count = TRY(shard_count()).value_or(0);
  std::vector<ReadOp> ops;
  ops.reserve(count);
  // The keys are spread evenly, so each shard has about its share of the page.
  const std::uint32_t share = std::min(2 * limit / std::max(count, 1U) + 8, object_limits::page_entries);
  for (std::uint32_t number = 0; number < count; ++number) {
    ops.push_back({.object = shard(number), .scans = {{.after = after, .limit = share}}});
  }

  Page page;
  std::optional<std::string> complete_up_to;
  for (Result<ObjectView>& view : store_.read(ops)) {
    TRY(tolerate(Errc::not_found, view));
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

Result<std::optional<std::uint32_t>> SortedIndex::shard_count() {
  if (shard_count_) return shard_count_;
  Result<ObjectView> view = store_.read_one({.object = head(), .keys = {head_key}});
  if (failed_with(view, Errc::not_found)) return std::nullopt;
  const Head stored = TRY(codec::decode<Head>(TRY(std::move(view)).keys[head_key]));
  if (stored.shards == 0) return fail(Errc::corrupt, head().name + " has no shards");
  return shard_count_ = stored.shards;
}

Result<std::uint32_t> SortedIndex::create_head() {
  if (const auto count = TRY(shard_count())) return *count;
  WriteOp op{.object = head(), .keys = {{head_key, codec::encode(Head{definition_.shards})}}};
  op.guards = {Guard::absent()};
  const Result<Version> created = store_.write_one(op);
  if (const auto count = TRY(shard_count())) return *count;
  TRY(created);
  return fail(Errc::corrupt, head().name + " has vanished");
}

ObjectId SortedIndex::head() const { return {Pool::index, definition_.space, "ix." + definition_.name}; }

ObjectId SortedIndex::shard(std::uint32_t number) const {
  return {Pool::index, definition_.space, fmt::format("ix.{}/{}", definition_.name, number)};
}

ObjectId SortedIndex::shard_of(std::string_view key, std::uint32_t count) const {
  return shard(codec::crc32c(key.substr(0, key.find(definition_.stem_end))) % count);
}

}  // namespace restante::coord
