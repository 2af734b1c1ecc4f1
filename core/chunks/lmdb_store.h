#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/chunks/chunk.h"
#include "core/chunks/reserve.h"
#include "io/kv.h"

namespace restante::chunks {

// Chunks in a Kv: the key is the 32 bytes of the address, and the value the chunk. Another program may have
// written it, so it can hold any other record too. Errors of writes are Kv::commit()'s, as
// Errc::outcome_unknown. But for get(), the caller keeps calls for the same address apart.
class LmdbStore : Pinned {
 public:
  enum class Flaw : std::uint8_t {
    none,
    malformed,  // Its key is no address.
    oversized,
    rotten,  // check() has found that it does not match its address.
  };
  struct Record {
    std::string_view key;
    std::uint64_t bytes = 0;
    Flaw flaw = Flaw::none;
  };

  LmdbStore(std::unique_ptr<Kv> kv, std::string directory)
      : kv_(std::move(kv)), directory_(std::move(directory)) {}

  // Errc::no_space, with nothing changed, where it would have to grow and leave less than `keep_free`.
  Result<void> put(std::span<const Chunk> chunks, Reserve& reserve, std::uint64_t keep_free);
  // Does nothing where it would have to grow. After a failure, later writes fail with Errc::io.
  void put_if_room(std::span<const Chunk> chunks);
  Result<void> remove(std::span<const Address> addresses, Reserve& reserve);

  std::vector<Content> get(std::span<const Address> addresses);
  // The same, and remembers which are rotten.
  std::vector<Content> check(std::span<const Address> addresses);
  Result<std::string> read_raw(const Kv::ValueRange& range);

  // None of these suspends.
  Result<std::optional<Record>> find(std::string_view key);
  Result<bool> holds(const Address& address);  // In a record with no known flaw.
  // Visits the records whose keys follow `after`, in order, until `visit` returns false.
  Result<void> scan(std::string_view after, const std::function<bool(const Record&)>& visit);
  const std::set<Address>& rotten() const { return rotten_; }

 private:
  Record describe(std::string_view key, std::uint64_t bytes) const;
  Result<bool> write(const Kv::Changes& changes, bool may_grow);
  Result<void> grow_for(const Kv::Changes& changes, Reserve& reserve, std::uint64_t keep_free);

  std::unique_ptr<Kv> kv_;
  std::string directory_;
  std::set<Address> rotten_;
  Result<void> writable_;
};

}  // namespace restante::chunks
