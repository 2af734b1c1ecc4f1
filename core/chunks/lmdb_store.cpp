#include "core/chunks/lmdb_store.h"

#include <fmt/core.h>

namespace restante::chunks {
namespace {

Kv::Changes as_changes(std::span<const Chunk> chunks) {
  Kv::Changes changes;
  for (const Chunk& chunk : chunks) changes.emplace(chunk.address.view(), chunk.bytes);
  return changes;
}

}  // namespace

Result<void> LmdbStore::put(std::span<const Chunk> chunks, Reserve& reserve, std::uint64_t keep_free) {
  const Kv::Changes changes = as_changes(chunks);
  Result<void> written = grow_for(changes, reserve, keep_free);
  if (failed_with(written, Errc::no_space) && TRY(write(changes, false))) return {};
  return written;
}

void LmdbStore::put_if_room(std::span<const Chunk> chunks) { (void)write(as_changes(chunks), false); }

// LMDB copies each page that it changes, so even this can need new ones. Later commits use them again.
Result<void> LmdbStore::remove(std::span<const Address> addresses, Reserve& reserve) {
  Kv::Changes changes;
  for (const Address& address : addresses) {
    if (TRY(find(address.view()))) changes.emplace(address.view(), std::nullopt);
  }
  return TRY(write(changes, false)) ? Result<void>() : grow_for(changes, reserve, 0);
}

// A commit that meets a full disk would stop the store.
Result<void> LmdbStore::grow_for(const Kv::Changes& changes, Reserve& reserve, std::uint64_t keep_free) {
  constexpr std::uint64_t page_bytes = 4096;
  std::uint64_t space = changes.empty() ? 0 : 8 * page_bytes;
  for (const auto& [key, value] : changes) space += 2 * page_bytes + (value ? space_for(value->size()) : 0);
  return reserve.spend(space, keep_free, [&]() -> Result<void> {
    TRY(write(changes, true));
    return {};
  });
}

// After a failed commit even a record that is not found may be there at the next open.
Result<bool> LmdbStore::write(const Kv::Changes& changes, bool may_grow) {
  TRY(writable_);
  if (changes.empty()) return true;
  const Site site = Site::current();
  Result<bool> written = true;
  if (!may_grow) {
    written = kv_->commit_in_place(changes, site);
  } else if (const Result<void> committed = kv_->commit(changes, site); !committed) {
    written = std::unexpected(committed.error());
  }
  if (!written) {
    writable_ = fail(Errc::io, "an earlier commit has failed: " + written.error().message);
    return fail(Errc::outcome_unknown, written.error().message);
  }
  TRY(writable_);
  if (!*written) return false;
  for (const auto& [key, value] : changes) rotten_.erase(Address::from_bytes(key).value());
  return true;
}

std::vector<Content> LmdbStore::get(std::span<const Address> addresses) {
  std::vector<Kv::ValueRange> ranges;
  ranges.reserve(addresses.size());
  for (const Address& address : addresses) ranges.push_back({address.view(), 0, max_chunk_bytes + 1});
  std::vector<Content> contents = kv_->read(ranges);
  const auto place_of = [this](const Address& address) {
    return fmt::format("the record {} of {}", address.hex(), directory_);
  };
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (failed_with(contents[i], Errc::corrupt)) {
      contents[i].error().code = Errc::io;  // Of a page on the way, which says nothing of the record.
    } else if (contents[i] && contents[i]->size() > max_chunk_bytes) {
      contents[i] = fail(Errc::corrupt, place_of(addresses[i]) + " is larger than 4 MiB");
    }
  }
  check_hashes(addresses, contents, place_of);
  return contents;
}

std::vector<Content> LmdbStore::check(std::span<const Address> addresses) {
  std::vector<Content> contents = get(addresses);
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (verdict_of(contents[i]) == Verdict::wrong) rotten_.insert(addresses[i]);
    if (contents[i]) rotten_.erase(addresses[i]);
  }
  return contents;
}

Result<std::string> LmdbStore::read_raw(const Kv::ValueRange& range) {
  return std::move(kv_->read({&range, 1}).front());
}

Result<std::optional<LmdbStore::Record>> LmdbStore::find(std::string_view key) {
  std::optional<Record> found;
  TRY(kv_->scan(key, [&](std::string_view first, std::string_view value) {
    if (first == key) found = describe(key, value.size());
    return false;
  }));
  return found;
}

Result<bool> LmdbStore::holds(const Address& address) {
  const std::optional<Record> record = TRY(find(address.view()));
  return record && record->flaw == Flaw::none;
}

Result<void> LmdbStore::scan(std::string_view after, const std::function<bool(const Record&)>& visit) {
  return kv_->scan(after, [&](std::string_view key, std::string_view value) {
    return key == after || visit(describe(key, value.size()));
  });
}

LmdbStore::Record LmdbStore::describe(std::string_view key, std::uint64_t bytes) const {
  const std::optional<Address> address = Address::from_bytes(key);
  if (!address) return {key, bytes, Flaw::malformed};
  if (bytes > max_chunk_bytes) return {key, bytes, Flaw::oversized};
  return {key, bytes, rotten_.contains(*address) ? Flaw::rotten : Flaw::none};
}

}  // namespace restante::chunks
