#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/chunks/address.h"
#include "core/codec/record.h"
#include "core/codec/seal.h"
#include "core/embedded/staged_kv.h"
#include "io/object_store.h"

// The keys of the Kv, besides those of Payloads:
//
//   M                          Meta
//   O pool space NUL name      ObjectRecord
//   log                        LogAnchor
//   K number key               An omap entry. The number stands in for the name, which would not fit.
namespace restante::embedded {

struct Meta {
  static constexpr codec::Format format{"embedded store", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.last_version), codec::since<2>(self.is_converted));
  }
  static constexpr const char* key = "M";

  Version last_version = 0;
  bool is_converted = false;  // No record of 0.1.0 is left, so one without a seal is damaged.
};

struct ObjectRecord {
  static constexpr codec::Format format{"object", 1};
  static auto fields(auto& self) {
    return std::tie(self.number, self.version, self.size, self.chunks, self.xattrs);
  }

  static std::string prefix_of(Pool pool) { return pool == Pool::index ? "Oi" : "Od"; }
  static std::string key_of(const ObjectId& object) {
    return prefix_of(object.pool) + object.space + '\0' + object.name;
  }
  std::string omap_base() const { return "K" + codec::sortable(number); }

  std::uint64_t number = 0;  // The version that created it.
  Version version = 0;
  std::uint64_t size = 0;
  std::vector<chunks::Address> chunks;  // All full, but for the last.
  KeyValues xattrs;
};

// The store's own records, each sealed with its key. Omap values come sealed from above. Nothing here
// suspends.
class Records : Pinned {
 public:
  explicit Records(StagedKv& kv) : kv_(kv) {}

  Meta& meta() { return meta_; }

  // A damaged Meta is made anew from the objects.
  Result<void> load_meta();

  template <class Record>
  Result<Record> decode(std::string_view key, std::string stored) const {
    codec::Place{key}.unseal(stored, !meta_.is_converted);
    return codec::decode<Record>(stored);
  }

  template <class Record>
  Result<std::optional<Record>> find(const std::string& key) {
    std::optional<std::string> stored = TRY(kv_.get(key));
    if (!stored) return std::nullopt;
    return TRY(decode<Record>(key, *std::move(stored)));
  }

  template <class Record>
  static std::string encode(std::string_view key, const Record& record) {
    return codec::Place{key}.seal(codec::encode(record));
  }

  template <class Record>
  void put(const std::string& key, const Record& record) {
    kv_.put(key, encode(key, record));
  }

 private:
  StagedKv& kv_;
  Meta meta_;
};

// Visits the keys that begin with `prefix`, and lets other fibers run between batches. `visit` may change the
// Kv, and must not suspend. With `between`, that is called after each batch, and may. Heeds cancellation.
Result<void> walk(StagedKv& kv, const std::string& prefix,
                  const std::function<Result<void>(const std::string& key, std::string value)>& visit,
                  const std::function<Result<void>()>& between = nullptr);

}  // namespace restante::embedded
