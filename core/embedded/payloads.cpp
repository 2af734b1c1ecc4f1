#include "core/embedded/payloads.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/codec/record.h"
#include "faults/faults.h"
#include "io/scheduler.h"

namespace restante::embedded {
namespace {

constexpr std::size_t batch_chunks = 1024;
// LMDB's pages are half full, and a commit copies those it changes.
constexpr std::uint64_t metadata_factor = 3;
constexpr std::uint64_t spare_inodes = 64;
constexpr std::uint64_t block_bytes = 4096;  // What even the smallest file takes.

enum class Key : char { references = 'R', pending = 'P', garbage = 'G' };

std::string key_of(Key kind, const Address& address) {
  return std::to_underlying(kind) + std::string(address.view());
}

Address address_in(std::string_view key) { return Address::from_bytes(key.substr(1)).value(); }

Result<std::string> cut_to(const chunks::Part& part, Result<std::string> content) {
  if (!content) return content;
  content->erase(0, part.offset);
  content->resize(std::min(content->size(), part.length));
  return content;
}

Result<void> scan_addresses(StagedKv& kv, Key kind, const auto& visit) {
  const std::string prefix(1, std::to_underlying(kind));
  return kv.scan(prefix, [&](std::string_view key, std::string_view value) {
    return key.starts_with(prefix) && (!Payloads::could_be_own(key) || visit(address_in(key), value));
  });
}

struct References {
  static constexpr codec::Format format{"chunk references", 1};
  static auto fields(auto& self) { return std::tie(self.count); }

  std::uint64_t count = 0;  // 0 for an unknown one.
};

}  // namespace

Payloads::Pin::Pin(Payloads& payloads, std::vector<Address> addresses)
    : payloads_(payloads), addresses_(std::move(addresses)) {
  payloads_.pins_.insert(addresses_.begin(), addresses_.end());
}

Payloads::Pin::~Pin() {
  for (const Address& address : addresses_) payloads_.pins_.erase(payloads_.pins_.find(address));
}

bool Payloads::could_be_own(std::string_view key) {
  return key.size() == 1 + sizeof(Address) && std::string_view("RPG").contains(key.front());
}

Result<void> Payloads::load_backlog() {
  std::vector<Address> damaged;
  TRY(scan_addresses(kv_, Key::pending, [&](const Address& address, std::string_view bytes) {
    backlog_bytes_ += backlog_[address] = bytes.size() + block_bytes;
    if (Address::of(bytes) != address) damaged.push_back(address);
    return true;
  }));
  for (const Address& address : damaged) leave_backlog(address);  // It must not replace a sound file.
  return {};
}

// Mail stops a little earlier than the rest, so that users can still flag and sort it for a while.
Result<void> Payloads::check_room(const Demand& demand) {
  if (kv_.log().is_stuck()) return fail(Errc::no_space, "the disk of " + options_.directory + " is full");
  std::uint64_t needed =
      kv_.staged_bytes() + kv_.log().owed_bytes() + metadata_factor * demand.metadata_bytes;
  if (demand.frees_space) {
    // The Kv never gives space back, so a long deletion has to live on what its own batches have freed.
    needed -= std::min(needed, TRY(kv_.log().spare_bytes()) / 2);
    needed += options_.reserve_bytes / 4;
  } else {
    needed += options_.reserve_bytes;
  }
  if (!demand.frees_space || demand.payload_bytes > 0) needed += backlog_bytes_ + publishing_bytes_;
  if (demand.payload_bytes > 0) {
    // A small payload is on the disk twice for a while, and gets its file only above half the reserve.
    const bool is_small = fits_inline(demand.payload_bytes);
    needed += options_.reserve_bytes / (is_small && demand.frees_space ? 4 : 8);
    needed += (is_small ? 2 : 1) * demand.payload_bytes;
    const std::uint64_t files = backlog_.size() + pins_.size() + spare_inodes;
    if (TRY(disk_.free_inodes(options_.directory)) < files)
      return fail(Errc::no_space,
                  fmt::format("the disk of {} is full: it has run out of inodes", options_.directory));
  }
  const std::uint64_t free = TRY(disk_.free_bytes(options_.directory));
  if (free >= needed) return {};
  return fail(Errc::no_space, fmt::format("the disk of {} is full: {} bytes are free, {} are needed",
                                          options_.directory, free, needed));
}

bool Payloads::fits_inline(std::size_t bytes) const {
  return bytes <= options_.inline_bytes && backlog_bytes_ + bytes <= options_.backlog_bytes;
}

Result<void> Payloads::publish(std::span<const Chunk> chunks, bool frees_space) {
  const auto is_being_removed = [this](const Chunk& chunk) {
    return std::ranges::binary_search(being_removed_, chunk.address);
  };
  while (std::ranges::any_of(chunks, is_being_removed)) removed_.wait_shielded();

  std::uint64_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.bytes.size();
  TRY(check_room({.payload_bytes = bytes, .frees_space = frees_space}));
  for (const Chunk& chunk : chunks) {
    if (TRY(count_references(chunk.address)) == 0) kv_.put(key_of(Key::garbage, chunk.address), "");
  }
  publishing_bytes_ += bytes;
  Result<void> published = kv_.settle(kv_.newest_group());
  if (published) published = stop_if_sync_failed(chunks_.put(chunks));
  publishing_bytes_ -= bytes;
  return published;
}

Result<void> Payloads::hold_published(const Address& address) {
  const std::optional<std::uint64_t> count = TRY(count_references(address));
  set_references(address, count.transform([](std::uint64_t known) { return known + 1; }));
  return {};
}

// Also for a chunk that is held already: its file may be damaged, and new mail must not rest on it.
Result<void> Payloads::hold_inline(const Chunk& chunk) {
  TRY(hold_published(chunk.address));
  kv_.put(key_of(Key::pending, chunk.address), std::string(chunk.bytes));
  const std::size_t cost = chunk.bytes.size() + block_bytes;
  if (backlog_.emplace(chunk.address, cost).second) backlog_bytes_ += cost;
  return {};
}

Result<void> Payloads::release(const Address& address) {
  const std::optional<std::uint64_t> count = TRY(count_references(address));
  set_references(address, count > 0 ? std::optional(*count - 1) : std::nullopt);
  return {};
}

std::vector<Result<std::string>> Payloads::read(std::span<const Wanted> wanted) {
  std::vector<Result<std::string>> contents(wanted.size());
  std::vector<std::size_t> in_files;
  std::vector<Address> pinned;
  std::vector<Address> whole;
  std::vector<chunks::Part> parts;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const chunks::Part& part = wanted[i].part;
    auto pending = kv_.get(key_of(Key::pending, part.address));
    if (!pending) {
      contents[i] = std::unexpected(pending.error());
    } else if (*pending) {
      contents[i] = cut_to(part, std::move(**pending));
    } else {
      in_files.push_back(i);
      pinned.push_back(part.address);
      wanted[i].is_checked_by_reader ? parts.push_back(part) : whole.push_back(part.address);
    }
  }

  const Pin pin(*this, std::move(pinned));
  std::vector<Result<std::string>> checked = whole.empty() ? decltype(checked)() : chunks_.get(whole);
  std::vector<Result<std::string>> unchecked =
      parts.empty() ? decltype(unchecked)() : chunks_.get_unchecked(parts);
  auto next_checked = checked.begin();
  auto next_unchecked = unchecked.begin();
  for (const std::size_t i : in_files) {
    contents[i] = wanted[i].is_checked_by_reader ? std::move(*next_unchecked++)
                                                 : cut_to(wanted[i].part, std::move(*next_checked++));
    if (failed_with(contents[i], Errc::not_found)) contents[i].error().code = Errc::corrupt;
  }
  return contents;
}

Result<std::string> Payloads::read_whole(const Address& address) {
  const Wanted all{{address, 0, chunks::max_chunk_bytes}};
  return std::move(read({&all, 1}).front());
}

// A payload that a later entry of the log has replaced or released needs no file.
Result<void> Payloads::unload(Kv::Changes& checkpoint) {
  while (!being_removed_.empty()) removed_.wait_shielded();
  std::vector<Kv::Changes::iterator> pending;
  std::vector<Chunk> chunks;
  const std::string prefix(1, std::to_underlying(Key::pending));
  for (auto it = checkpoint.lower_bound(prefix); it != checkpoint.end() && it->first.starts_with(prefix);
       ++it) {
    if (!it->second) continue;
    pending.push_back(it);
    if (!kv_.log().has_logged(it->first)) chunks.push_back({address_in(it->first), *it->second});
  }
  const Pin pin(*this, chunks::addresses_of(chunks));
  if (!chunks.empty()) {
    const Result<void> put = chunks_.put(chunks);
    if (!put) return failed_with(put, Errc::outcome_unknown) ? put : Result<void>();
  }
  for (const Kv::Changes::iterator it : pending) {
    it->second.reset();
    if (kv_.log().has_logged(it->first) || kv_.group_of(it->first) != 0) continue;
    if (const auto entry = backlog_.extract(address_in(it->first))) backlog_bytes_ -= entry.mapped();
  }
  return {};
}

// Removing comes first, since moving needs the room.
Result<bool> Payloads::tidy() {
  const Mutex::Lock lock(tidying_);
  const bool removed = TRY(remove_garbage());
  return TRY(move_backlog()) || removed;
}

Result<bool> Payloads::move_backlog() {
  if (backlog_.empty()) return false;
  // Else a power cut could leave a file that no key names.
  TRY(kv_.settle(kv_.newest_group()));
  std::vector<Address> addresses;
  std::uint64_t bytes = 0;
  for (const auto& [address, cost] : backlog_) {
    const std::string key = key_of(Key::pending, address);
    if (kv_.log().holds(key) || kv_.group_of(key) != 0) continue;
    addresses.push_back(address);
    bytes += cost;
    if (addresses.size() == batch_chunks) break;
  }
  if (addresses.empty()) return false;
  if (TRY(disk_.free_bytes(options_.directory)) < bytes + options_.reserve_bytes / 2) {
    return fail(Errc::no_space, "no room for chunk files in " + options_.directory);
  }

  std::vector<Wanted> wanted;
  wanted.reserve(addresses.size());
  for (const Address& address : addresses) wanted.push_back({{address, 0, chunks::max_chunk_bytes}});
  std::vector<Result<std::string>> contents = read(wanted);
  std::vector<Chunk> chunks;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    TRY(tolerate(Errc::corrupt, contents[i]));  // Lost bytes must not hold up the others.
    if (contents[i]) chunks.push_back({addresses[i], *contents[i]});
  }
  TRY(stop_if_sync_failed(chunks_.put(chunks)));
  for (const Address& address : addresses) leave_backlog(address);
  return true;
}

Result<bool> Payloads::remove_garbage() {
  std::vector<Address> garbage;
  TRY(scan_addresses(kv_, Key::garbage, [&](const Address& address, std::string_view) {
    if (!pins_.contains(address) && kv_.group_of(key_of(Key::garbage, address)) == 0) {
      garbage.push_back(address);
    }
    return garbage.size() < batch_chunks;
  }));
  if (garbage.empty()) return false;
  // Only damage puts the two keys side by side.
  for (const Address& address : std::exchange(garbage, {})) {
    TRY(kv_.get(key_of(Key::references, address))) ? kv_.erase(key_of(Key::garbage, address))
                                                   : garbage.push_back(address);
  }

  faults::probe<"embedded.remove_garbage">();
  std::ranges::sort(garbage);
  being_removed_ = garbage;
  const Result<void> removed = stop_if_sync_failed(chunks_.remove(garbage));
  being_removed_.clear();
  removed_.wake_all();
  TRY(removed);
  // One that has been held and released again meanwhile may yet get a file from a checkpoint.
  for (const Address& address : garbage) {
    if (kv_.group_of(key_of(Key::garbage, address)) == 0) kv_.erase(key_of(Key::garbage, address));
  }
  return true;
}

Result<void> Payloads::reconcile(std::uint8_t part, Uses& uses, bool repair, std::vector<StoreFlaw>& flaws) {
  const std::set<Address> files = TRY(chunks_.list(part));
  for (const Address& address : files) uses.try_emplace(address);
  TRY(walk(kv_, "R", [&](const std::string& key, const std::string&) -> Result<void> {
    if (could_be_own(key) && address_in(key).part() == part) uses.try_emplace(address_in(key));
    return {};
  }));
  for (std::size_t done = 0; const auto& [address, count] : uses) {
    TRY(reconcile_one(address, count, repair, flaws));
    if (count > 0 && !files.contains(address)) {
      const Result<std::string> content = read_whole(address);
      if (failed_with(content, Errc::corrupt) && count > 0) flaws.push_back({"missing_chunk", address.hex()});
    }
    if (++done % batch_chunks == 0) TRY(sleep_for(0s));
  }
  return {};
}

// `uses` follows the writes that happen while this suspends.
Result<void> Payloads::reconcile_one(const Address& address, const std::int64_t& uses, bool repair,
                                     std::vector<StoreFlaw>& flaws) {
  const std::optional<std::uint64_t> count = TRY(count_references(address));
  if (count == static_cast<std::uint64_t>(uses)) return {};
  const bool is_stray = uses == 0 && !TRY(kv_.get(key_of(Key::references, address)));
  StoreFlaw& flaw = flaws.emplace_back(is_stray ? "stray_chunk" : "miscounted_chunk", address.hex(), repair);
  if (!repair) return {};
  // Its objects were lost, not removed, and these may be the only bytes of a message.
  if (uses == 0 && count > 0) {
    const Result<void> kept = keep_in_lost_and_found(address);
    TRY(tolerate(Errc::corrupt, kept));
    if (kept) flaw.detail += " has lost its object, and is kept in lost+found";
  }
  set_references(address, static_cast<std::uint64_t>(uses));
  return {};
}

Result<void> Payloads::keep_in_lost_and_found(const Address& address) {
  const std::string bytes = TRY(read_whole(address));
  const std::string directory = options_.directory + "/lost+found";
  const std::string draft = chunks_.files().new_draft();
  DiskBatch batch;
  batch.make_directory(directory)
      .create(draft, bytes)
      .sync_file(draft)
      .rename(draft, directory + '/' + address.hex());
  return stop_if_sync_failed(disk_.apply(batch.sync_directory(directory).sync_directory(options_.directory)));
}

// A chunk that has bytes has R or G. So without either, and with bytes, it has lost its count.
Result<std::optional<std::uint64_t>> Payloads::count_references(const Address& address) {
  const Result<std::optional<References>> stored =
      records_.find<References>(key_of(Key::references, address));
  if (failed_with(stored, Errc::corrupt)) return std::nullopt;
  if (const std::optional<References> found = TRY(stored))
    return found->count > 0 ? std::optional(found->count) : std::nullopt;
  if (TRY(kv_.get(key_of(Key::garbage, address)))) return 0;
  return backlog_.contains(address) || TRY(chunks_.has_copy(address)) ? std::nullopt
                                                                      : std::optional<std::uint64_t>(0);
}

void Payloads::set_references(const Address& address, std::optional<std::uint64_t> count) {
  if (count == 0) {
    kv_.erase(key_of(Key::references, address));
    kv_.put(key_of(Key::garbage, address), "");
    leave_backlog(address);
    return;
  }
  records_.put(key_of(Key::references, address), References{count.value_or(0)});
  if (count <= 1) kv_.erase(key_of(Key::garbage, address));
}

void Payloads::leave_backlog(const Address& address) {
  if (const auto entry = backlog_.extract(address)) backlog_bytes_ -= entry.mapped();
  kv_.erase(
      key_of(Key::pending, address));  // Also one that a checkpoint has unloaded, or a replay brings it back.
}

Result<void> Payloads::stop_if_sync_failed(Result<void> result) {
  if (failed_with(result, Errc::outcome_unknown)) kv_.give_up(result.error());
  return result;
}

}  // namespace restante::embedded
