#include "core/chunks/chunk_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/chunks/drafts.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::chunks {
namespace {

constexpr std::size_t records_at_once = 2048;

// Reads those again whose place `wanted` picks, and hands `merge` each old answer with the new one.
void read_again(std::span<const Address> addresses, std::span<Content> contents, const auto& wanted,
                const auto& read, const auto& merge) {
  std::vector<std::size_t> places;
  std::vector<Address> picked;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (!wanted(i)) continue;
    places.push_back(i);
    picked.push_back(addresses[i]);
  }
  if (picked.empty()) return;
  std::vector<Content> again = read(picked);
  for (std::size_t i = 0; i < places.size(); ++i) merge(contents[places[i]], std::move(again[i]));
}

// A chunk is absent only if both stores say so, and wrong only if neither might still have it.
void keep_better(Content& kept, Content other) {
  const Verdict verdict = verdict_of(other);
  if (other || verdict == Verdict::unreadable ||
      (verdict == Verdict::wrong && failed_with(kept, Errc::not_found)))
    kept = std::move(other);
}

}  // namespace

ChunkStore::ChunkStore(Disk& disk, std::string root, const Options& options, std::unique_ptr<FileStore> files)
    : disk_(disk), root_(std::move(root)), options_(options), files_(std::move(files)) {}

template <class T>
Result<T> ChunkStore::watch(Result<T> result) {
  if (failed_with(result, Errc::outcome_unknown) && !failure_) {
    failure_ = result.error();
    failed_.set();
  }
  return result;
}

Result<void> ChunkStore::check_writable() const {
  if (failure_) return std::unexpected(*failure_);
  return {};
}

Result<std::unique_ptr<ChunkStore>> ChunkStore::open(Disk& disk, const std::string& root,
                                                     const Options& options) {
  auto store = std::make_unique<ChunkStore>(disk, root, options, TRY(FileStore::open(disk, root)));
  // The files are served even if the environment cannot be.
  if (store->find_environment() && options.engine == Engine::lmdb && store->environments_.retired.empty() &&
      !store->lmdb_ && TRY(store->files_->is_empty())) {
    TRY(create_kv(disk, root, live_environment, {}));
    TRY(store->find_environment());
  }
  TRY(store->check_writable());
  return store;
}

// Failing to open proves nothing about an environment: a full disk or a permission looks just like damage.
Result<void> ChunkStore::find_environment() {
  const std::string path = root_ + "/" + live_environment;
  lmdb_is_known_ = fail(Errc::unavailable, path + " is being opened");
  lmdb_.reset();
  const auto opened = [&]() -> Result<void> {
    environments_ = TRY(watch(sort_out_environments(disk_, root_)));
    if (environments_.has_live) lmdb_.emplace(TRY(disk_.open_kv(path)), path);
    return {};
  }();
  lmdb_is_known_ = {};
  if (!opened) {
    faults::probe<"chunks.lmdb_unavailable">();
    lmdb_is_known_ = fail(Errc::unavailable,
                          fmt::format("the chunks in {} are out of reach: {}", path, opened.error().message));
  }
  return lmdb_is_known_;
}

Result<void> ChunkStore::recover() {
  TRY(check_writable());
  // A failed rollback copy stops no put, but can leave LMDB failing every read until it is opened again.
  const bool is_readable = !lmdb_ || lmdb_->find(Address().view()).has_value();
  if (lmdb_is_known_ && is_readable && environments_.strays.empty()) return {};
  const SharedMutex::Exclusive alone(lmdb_in_use_);
  ++gains_;
  return find_environment();
}

void ChunkStore::leave_lmdb() {
  if (options_.engine == Engine::files) return;
  const SharedMutex::Exclusive alone(lmdb_in_use_);
  options_.engine = Engine::files;
}

Result<void> ChunkStore::with_lmdb(std::span<const Address> addresses,
                                   const std::function<Result<void>(LmdbStore*)>& work) {
  const SharedMutex::Shared in_use(lmdb_in_use_);
  const AddressLocks::Turn turn(locks_, addresses);
  TRY(lmdb_is_known_);
  return watch(work(lmdb_ ? &*lmdb_ : nullptr));
}

// The file comes first, so that a put never leaves a chunk that only the environment holds.
Result<void> ChunkStore::put(std::span<const Chunk> chunks, std::uint64_t headroom) {
  const std::vector<Address> addresses = addresses_of(chunks);
  const SharedMutex::Shared in_use(lmdb_in_use_);
  const AddressLocks::Turn turn(locks_, addresses);
  TRY(check_writable());
  const std::uint64_t keep_free = options_.reserve_bytes + headroom;
  TRY(watch(is_on_lmdb() ? put_on_lmdb(chunks, keep_free) : files_->put(chunks, keep_free)));
  ++gains_;
  if (lmdb_ && !is_on_lmdb()) keep_rollback_copies(chunks);
  return {};
}

Result<void> ChunkStore::put_on_lmdb(std::span<const Chunk> chunks, std::uint64_t keep_free) {
  std::vector<Chunk> wanted;
  for (std::size_t i = 0; const Content& found : lmdb_->check(addresses_of(chunks))) {
    const Chunk& chunk = chunks[i++];
    if (chunk.bytes.size() > max_chunk_bytes) return fail(Errc::too_large, "a chunk holds at most 4 MiB");
    if (!found) wanted.push_back(chunk);
  }
  return lmdb_->put(wanted, files_->reserve(), keep_free);
}

// For going back to the environment. It may use only pages that it has, and it never fails the put.
void ChunkStore::keep_rollback_copies(std::span<const Chunk> chunks) {
  std::vector<Chunk> wanted;
  for (const Chunk& chunk : chunks) {
    if (lmdb_->holds(chunk.address) == false) wanted.push_back(chunk);
  }
  lmdb_->put_if_room(wanted);
}

// The environment comes first, for the same reason.
Result<void> ChunkStore::remove(std::span<const Address> addresses) {
  return with_lmdb(addresses, [&](LmdbStore* lmdb) -> Result<void> {
    TRY(check_writable());
    if (lmdb != nullptr) TRY(lmdb->remove(addresses, files_->reserve()));
    Result<void> removed = files_->remove(addresses);
    ++losses_;
    return removed;
  });
}

Result<void> ChunkStore::copy(std::span<const Address> addresses, std::uint64_t headroom) {
  return with_lmdb(addresses, [&](LmdbStore* lmdb) -> Result<void> {
    TRY(check_writable());
    const std::vector<Content> contents = lmdb->check(addresses);
    std::vector<Chunk> chunks;
    Result<void> all_read;
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (contents[i]) chunks.push_back({addresses[i], *contents[i]});
      if (verdict_of(contents[i]) == Verdict::wrong) ++losses_;
      if (verdict_of(contents[i]) == Verdict::unreadable) all_read = std::unexpected(contents[i].error());
      if (verdict_of(contents[i]) == Verdict::absent && TRY(lmdb->find(addresses[i].view())))
        all_read = disordered();
    }
    TRY(files_->put(chunks, options_.reserve_bytes + headroom));
    ++gains_;
    return all_read;
  });
}

Result<void> ChunkStore::uncopy(std::span<const Address> addresses) {
  return with_lmdb(addresses, [&](LmdbStore* lmdb) -> Result<void> {
    TRY(check_writable());
    std::vector<Address> sound;
    for (std::size_t i = 0; const Content& content : lmdb->check(addresses)) {
      if (content) sound.push_back(addresses[i]);
      ++i;
    }
    ++losses_;
    return files_->remove(sound);
  });
}

std::unexpected<Error> ChunkStore::disordered() const {
  return fail(Errc::corrupt,
              fmt::format("{}/{} is damaged: its keys are out of order", root_, live_environment));
}

// A page ends only at a key that the next one vouches for, since going on from a damaged key would skip
// others.
Result<void> ChunkStore::for_each_record(const std::function<void(const LmdbStore::Record&)>& visit) {
  std::string last;
  for (bool has_more = true; std::exchange(has_more, false); yield()) {
    TRY(with_lmdb({}, [&](LmdbStore* lmdb) -> Result<void> {
      if (lmdb == nullptr) return {};
      std::size_t seen = 0;
      bool ascends = true;
      TRY(lmdb->scan(std::string(last), [&](const LmdbStore::Record& record) {
        ascends = record.key > last;
        has_more = seen++ == records_at_once;
        if (!ascends || has_more) return false;
        visit(record);
        last = record.key;
        return true;
      }));
      // The next page is found through the tree, which may be damaged where the order is not.
      if (ascends && has_more) ascends = TRY(lmdb->find(last)).has_value();
      return ascends ? Result<void>() : disordered();
    }));
  }
  return {};
}

Result<void> ChunkStore::make_durable() {
  TRY(check_writable());
  return watch(files_->make_durable());
}

// The usual read takes no lock, so it never waits for a batch of copies.
std::vector<Content> ChunkStore::get(std::span<const Address> addresses) {
  const SharedMutex::Shared in_use(lmdb_in_use_);
  std::vector<Content> contents = files_->get(addresses);
  std::vector<bool> is_suspect(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    is_suspect[i] =
        !contents[i] && (!failed_with(contents[i], Errc::not_found) ||
                         files_->names().contains(addresses[i]) || files_->doubts().contains(addresses[i]));
  }
  fall_back(addresses, contents, false);
  read_again(
      addresses, contents,
      [&](std::size_t i) { return is_suspect[i] || failed_with(contents[i], Errc::corrupt); },
      [this](std::span<const Address> suspects) {
        const AddressLocks::Turn turn(locks_, suspects);
        return examine(suspects);
      },
      [](Content& kept, Content again) {
        if (!kept) kept = std::move(again);
      });
  return contents;
}

std::vector<Result<std::string>> ChunkStore::get_unchecked(std::span<const Part> parts) {
  const Shards shards(disk_, root_);
  std::vector<FileRange> ranges;
  ranges.reserve(parts.size());
  for (const Part& part : parts)
    ranges.push_back({shards.path_of(part.address), part.offset, part.length, false});
  std::vector<Result<std::string>> found = disk_.read(ranges);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    // Only the hash tells which of two copies is the sound one.
    if (found[i] && !lmdb_) continue;
    const Content whole = std::move(get({&parts[i].address, 1}).front());
    if (whole) {
      found[i] = whole->substr(std::min(parts[i].offset, whole->size()), parts[i].length);
    } else if (!found[i] && files_->quarantine().addresses().contains(parts[i].address)) {
      ranges[i].path = files_->quarantine().path_of(parts[i].address.hex());
      found[i] = disk_.read_one(ranges[i]);
    } else if (!found[i]) {
      found[i] = whole;
    }
  }
  return found;
}

// With their locks held, what is found can be remembered: no write comes in between.
std::vector<Content> ChunkStore::examine(std::span<const Address> addresses) {
  const auto count_flaws = [this] { return files_->doubts().size() + (lmdb_ ? lmdb_->rotten().size() : 0); };
  const std::size_t flaws = count_flaws();
  std::vector<Content> contents = files_->check(addresses);
  fall_back(addresses, contents, true);
  if (count_flaws() != flaws) ++losses_;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (failed_with(contents[i], Errc::not_found) &&
        files_->quarantine().addresses().contains(addresses[i])) {
      contents[i] = fail(Errc::corrupt,
                         "a damaged chunk was moved to " + files_->quarantine().path_of(addresses[i].hex()));
    }
  }
  return contents;
}

void ChunkStore::fall_back(std::span<const Address> addresses, std::span<Content> contents, bool has_lanes) {
  if (!lmdb_ && lmdb_is_known_) return;
  const auto read = [&](std::span<const Address> failed) -> std::vector<Content> {
    if (!lmdb_) return {failed.size(), std::unexpected(lmdb_is_known_.error())};
    return has_lanes ? lmdb_->check(failed) : lmdb_->get(failed);
  };
  read_again(addresses, contents, [&](std::size_t i) { return !contents[i]; }, read, keep_better);
}

std::vector<Content> ChunkStore::mend(std::span<const Address> addresses) {
  const SharedMutex::Shared in_use(lmdb_in_use_);
  const AddressLocks::Turn turn(locks_, addresses);
  std::vector<Content> contents = examine(addresses);
  for (std::size_t i = 0; i < addresses.size() && !failure_; ++i) {
    if (!files_->doubts().contains(addresses[i])) continue;
    // What cannot be mended now stays in doubt.
    if (contents[i]) {
      faults::probe<"chunks.mend_file">();
      const Chunk chunk{addresses[i], *contents[i]};
      if (watch(files_->put({&chunk, 1}, options_.reserve_bytes))) ++gains_;
    } else if (verdict_of(files_->get(addresses.subspan(i, 1)).front()) == Verdict::wrong) {
      faults::probe<"chunks.set_aside">();
      (void)files_->set_aside(addresses[i]);
    }
  }
  return contents;
}

void ChunkStore::remove_empty_shards() {
  const SharedMutex::Exclusive alone(lmdb_in_use_);
  files_->remove_empty_shards();
}

// In the direction that chunks move, so that none is missed.
Result<std::set<Address>> ChunkStore::list(std::uint8_t part) {
  std::set<Address> addresses;
  TRY(for_each_record([&](const LmdbStore::Record& record) {
    const std::optional<Address> address = Address::from_bytes(record.key);
    if (address && address->part() == part) addresses.insert(*address);
  }));
  addresses.merge(TRY(files_->list(part)));
  return addresses;
}

Result<bool> ChunkStore::is_empty() {
  bool is_empty = false;
  TRY(with_lmdb({}, [&](LmdbStore* lmdb) -> Result<void> {
    is_empty = TRY(files_->is_empty());
    if (lmdb == nullptr) return {};
    return lmdb->scan("", [&](const auto&) { return is_empty = false; });
  }));
  return is_empty;
}

Result<std::vector<Address>> ChunkStore::page(const std::optional<Address>& after, std::size_t limit) {
  TRY(files_->load_index());
  yield();  // For a caller that goes through millions.
  std::vector<Address> records;
  std::vector<Address> both;
  TRY(with_lmdb({}, [&](LmdbStore* lmdb) -> Result<void> {
    if (lmdb != nullptr) {
      TRY(lmdb->scan(after ? after->view() : "", [&](const LmdbStore::Record& record) {
        if (record.flaw == LmdbStore::Flaw::none || record.flaw == LmdbStore::Flaw::rotten)
          records.push_back(Address::from_bytes(record.key).value());
        return records.size() < limit;
      }));
    }
    std::ranges::set_union(files_->names().page(after, limit), records, std::back_inserter(both));
    return {};
  }));
  both.resize(std::min(both.size(), limit));
  return both;
}

Result<bool> ChunkStore::has_copy(const Address& address) {
  if (TRY(disk_.exists(Shards(disk_, root_).path_of(address)))) return true;
  return lmdb_ ? lmdb_->holds(address) : false;
}

Result<bool> ChunkStore::holds(const Address& address) {
  if (files_->claims(address)) return true;
  TRY(lmdb_is_known_);
  return lmdb_ ? lmdb_->holds(address) : false;
}

Result<std::vector<Address>> ChunkStore::damaged() {
  std::set<Address> suspects = files_->doubts();
  if (lmdb_) suspects.insert(lmdb_->rotten().begin(), lmdb_->rotten().end());
  std::vector<Address> damaged;
  for (const Address& address : suspects) {
    if (!TRY(holds(address))) damaged.push_back(address);
  }
  return damaged;
}

Result<void> ChunkStore::retire(const std::function<Result<void>(LmdbStore&)>& approve) {
  const SharedMutex::Exclusive alone(lmdb_in_use_);
  TRY(check_writable());
  TRY(approve(lmdb_.value()));
  lmdb_is_known_ = fail(Errc::unavailable, "the LMDB environment is being retired");
  lmdb_.reset();
  ++losses_;
  const Result<void> retired = watch(retire_environment(disk_, root_, files_->new_draft()));
  TRY(check_writable());
  TRY(find_environment());  // However far it got, the disk says what holds now.
  return retired;
}

Result<void> ChunkStore::reap(std::uint64_t& space) {
  for (; !environments_.retired.empty(); environments_.retired.pop_back()) {
    TRY(check_writable());
    const Result<void> reaped = watch(reap_environment(disk_, root_, environments_.retired.back(), space));
    if (!reaped && !failure_) {
      const SharedMutex::Exclusive alone(lmdb_in_use_);
      TRY(find_environment());  // It may have another name now.
    }
    TRY(reaped);
  }
  return {};
}

}  // namespace restante::chunks
