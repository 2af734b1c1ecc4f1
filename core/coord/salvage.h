#pragma once

#include <functional>

#include "core/coord/tally.h"
#include "io/random.h"

// Writes that make an object sound again. They drop what is damaged, so first make sure that no mail can be
// collected for lack of those records. Both are deferred, and safe beside any other work.
namespace restante::coord {

// What is left of a GuardedObject, and what is to become of it.
class Remains {
 public:
  Remains(const KeyValues& stored, const Shape& shape);

  bool is_whole() const { return is_whole_; }  // As it was found, like the next two.
  bool has_all_under(std::string_view prefix) const;
  bool may_have_lost(std::string_view key) const;

  // A record that does not decode counts as missing. One of a newer format makes the salvage fail.
  template <class Record>
  std::optional<Record> find(const std::string& key) const {
    const auto found = values.find(key);
    Result<Record> record = codec::decode<Record>(found == values.end() ? "" : found->second);
    if (failed_with(record, Errc::unsupported)) is_understood = std::unexpected(record.error());
    return record ? std::optional(*std::move(record)) : std::nullopt;
  }

  template <class Record>
  std::vector<Record> list(const std::string& prefix) const {
    std::vector<Record> records;
    for (auto it = values.lower_bound(prefix); it != values.end() && it->first.starts_with(prefix); ++it) {
      if (std::optional<Record> record = find<Record>(it->first)) records.push_back(*std::move(record));
    }
    return records;
  }

  template <class Record>
  void put(const std::string& key, const Record& record) {
    values[key] = codec::encode(record);
  }

  void erase_under(const std::string& prefix);

  KeyValues values;  // The sound ones, without the revision.
  mutable Result<void> is_understood;
  std::optional<Revision> revision;

 private:
  Shape shape_;
  Tally found_;
  bool is_whole_ = false;
};

// Replaces the object, which may be missing, with what `mend` makes of its remains, in one write. `mend` runs
// once or more, and may suspend. It returns false if there is nothing to do, as after a rival's repair.
//   Errc::busy  The object keeps changing.
Result<void> salvage(ObjectStore& store, Random& random, const ObjectId& object,
                     const std::function<Result<bool>(Remains&)>& mend, const Shape& shape = {});

// For an object that has no revision. Returns the keys whose values are damaged, and with `erases` erases
// them.
Result<std::vector<std::string>> find_damaged_keys(ObjectStore& store, const ObjectId& object, bool erases);

}  // namespace restante::coord
