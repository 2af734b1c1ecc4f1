#include "core/embedded/payloads.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/codec/record.h"
#include "faults/faults.h"

namespace restante::embedded {
namespace {

constexpr std::size_t batch_chunks = 1024;
constexpr std::uint64_t block_bytes = 4096;  // What even the smallest file takes.

enum class Key : char { references = 'R', pending = 'P', garbage = 'G' };

std::string key_of(Key kind, const Address& address) {
  return std::to_underlying(kind) + std::string(address.view());
}

Result<void> scan_addresses(StagedKv& kv, Key kind, const auto& visit) {
  const std::string prefix(1, std::to_underlying(kind));
  return kv.scan(prefix, [&](std::string_view key, std::string_view value) {
    Address address;
    if (!key.starts_with(prefix)) return false;
    key.copy(address.bytes.data(), address.bytes.size(), prefix.size());
    return visit(address, value);
  });
}

struct References {
  static constexpr codec::Format format{"chunk references", 1};
  static auto fields(auto& self) { return std::tie(self.count); }

  std::uint64_t count = 0;
};

}  // namespace

Payloads::Pin::Pin(Payloads& payloads, std::vector<Address> addresses)
    : payloads_(payloads), addresses_(std::move(addresses)) {
  payloads_.pins_.insert(addresses_.begin(), addresses_.end());
}

Payloads::Pin::~Pin() {
  for (const Address& address : addresses_) payloads_.pins_.erase(payloads_.pins_.find(address));
}

Result<void> Payloads::load_backlog() {
  return scan_addresses(kv_, Key::pending, [this](const Address& address, std::string_view bytes) {
    backlog_bytes_ += backlog_[address] = bytes.size() + block_bytes;
    return true;
  });
}

Result<void> Payloads::check_room(std::uint64_t payload_bytes) {
  std::uint64_t needed = options_.reserve_bytes / 4 + kv_.staged_bytes();
  if (payload_bytes > 0) {
    // A small payload is on the disk twice for a while.
    const std::uint64_t copies = fits_inline(payload_bytes) ? 2 : 1;
    needed = options_.reserve_bytes + kv_.staged_bytes() + backlog_bytes_ + publishing_bytes_ +
             copies * payload_bytes;
  }
  const std::uint64_t free = TRY(disk_.free_bytes(options_.directory));
  if (free >= needed) return {};
  return fail(Errc::no_space, fmt::format("the disk of {} is full: {} bytes are free, {} are needed",
                                          options_.directory, free, needed));
}

bool Payloads::fits_inline(std::size_t bytes) const {
  return bytes <= options_.inline_bytes && backlog_bytes_ + bytes <= options_.backlog_bytes;
}

Result<void> Payloads::publish(std::span<const Chunk> chunks) {
  const auto is_being_removed = [this](const Chunk& chunk) {
    return std::ranges::binary_search(being_removed_, chunk.address);
  };
  while (std::ranges::any_of(chunks, is_being_removed)) removed_.wait_shielded();

  std::uint64_t bytes = 0;
  for (const Chunk& chunk : chunks) bytes += chunk.bytes.size();
  TRY(check_room(bytes));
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
  const std::uint64_t count = TRY(count_references(address));
  kv_.put(key_of(Key::references, address), codec::encode(References{count + 1}));
  if (count == 0) kv_.erase(key_of(Key::garbage, address));
  return {};
}

// Also for a chunk that is held already: its file may be damaged, and new mail must not rest on it.
Result<void> Payloads::hold_inline(const Chunk& chunk) {
  kv_.put(key_of(Key::pending, chunk.address), std::string(chunk.bytes));
  const std::size_t cost = chunk.bytes.size() + block_bytes;
  if (backlog_.emplace(chunk.address, cost).second) backlog_bytes_ += cost;
  return hold_published(chunk.address);
}

Result<void> Payloads::release(const Address& address) {
  const std::uint64_t count = TRY(count_references(address));
  if (count == 0) return fail(Errc::corrupt, "chunk " + address.hex() + " has lost its reference count");
  if (count > 1) {
    kv_.put(key_of(Key::references, address), codec::encode(References{count - 1}));
    return {};
  }
  kv_.erase(key_of(Key::references, address));
  kv_.put(key_of(Key::garbage, address), "");
  leave_backlog(address);
  return {};
}

std::vector<Result<std::string>> Payloads::read(std::span<const Address> addresses) {
  std::vector<Result<std::string>> contents(addresses.size());
  std::vector<Address> in_files;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    auto pending = kv_.get(key_of(Key::pending, addresses[i]));
    if (!pending) {
      contents[i] = std::unexpected(pending.error());
    } else if (*pending) {
      contents[i] = std::move(**pending);
    } else {
      in_files.push_back(addresses[i]);
      places.push_back(i);
    }
  }
  if (in_files.empty()) return contents;

  const Pin pin(*this, in_files);
  std::vector<Result<std::string>> found = chunks_.get(in_files);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (failed_with(found[i], Errc::not_found)) found[i].error().code = Errc::corrupt;
    contents[places[i]] = std::move(found[i]);
  }
  return contents;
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
    if (kv_.group_of(key_of(Key::pending, address)) != 0) continue;
    addresses.push_back(address);
    bytes += cost;
    if (addresses.size() == batch_chunks) break;
  }
  if (TRY(disk_.free_bytes(options_.directory)) < bytes + options_.reserve_bytes / 2) {
    return fail(Errc::no_space, "no room for chunk files in " + options_.directory);
  }

  std::vector<Result<std::string>> contents = read(addresses);
  std::vector<Chunk> chunks;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (!contents[i]) return std::unexpected(contents[i].error());
    chunks.push_back({addresses[i], *contents[i]});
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

  faults::probe<"embedded.remove_garbage">();
  std::ranges::sort(garbage);
  being_removed_ = garbage;
  const Result<void> removed = stop_if_sync_failed(chunks_.remove(garbage));
  being_removed_.clear();
  removed_.wake_all();
  TRY(removed);
  for (const Address& address : garbage) kv_.erase(key_of(Key::garbage, address));
  return true;
}

// With tidying held off no file goes away, though one can arrive after the listing.
Result<Reconciliation> Payloads::reconcile(std::uint8_t part, const std::function<Result<Uses>()>& count_uses,
                                           bool repair) {
  const Mutex::Lock lock(tidying_);
  const std::set<Address> files = TRY(chunks_.list(part));
  Uses uses = TRY(count_uses());
  TRY(scan_addresses(kv_, Key::references, [&](const Address& address, std::string_view) {
    if (address.part() == part) uses.try_emplace(address);
    return true;
  }));
  Reconciliation found;
  for (const Address& address : files) {
    if (uses.contains(address) || TRY(kv_.get(key_of(Key::garbage, address)))) continue;
    found.stray.push_back(address.hex());
    if (repair) kv_.put(key_of(Key::garbage, address), "");
  }
  std::vector<Address> unlisted;
  for (const auto& [address, count] : uses) {
    if (count > 0 && !files.contains(address)) unlisted.push_back(address);
    if (count_references(address) == count) continue;
    found.miscounted.push_back(address.hex());
    if (!repair) continue;
    kv_.put(key_of(Key::references, address), codec::encode(References{count + 1}));
    kv_.erase(key_of(Key::garbage, address));
    TRY(release(address));  // The one too many, so that none left makes it garbage.
  }
  std::erase_if(unlisted, [this](const Address& address) { return backlog_.contains(address); });
  for (const Address& address : unlisted) {
    const Result<std::string> content = chunks_.get({&address, 1}).front();
    const bool is_lost = failed_with(content, Errc::not_found) || failed_with(content, Errc::corrupt);
    if (is_lost && TRY(count_references(address)) > 0 && !backlog_.contains(address)) {
      found.missing.push_back(address.hex());
    }
  }
  return found;
}

Result<std::uint64_t> Payloads::count_references(const Address& address) {
  const auto stored = TRY(kv_.get(key_of(Key::references, address)));
  return TRY(codec::decode_if_present<References>(stored)).value_or(References{}).count;
}

void Payloads::leave_backlog(const Address& address) {
  const auto entry = backlog_.extract(address);
  if (!entry) return;
  backlog_bytes_ -= entry.mapped();
  kv_.erase(key_of(Key::pending, address));
}

Result<void> Payloads::stop_if_sync_failed(Result<void> result) {
  if (failed_with(result, Errc::outcome_unknown)) kv_.give_up(result.error());
  return result;
}

}  // namespace restante::embedded
