#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/coord/hint_index.h"
#include "core/mail/context.h"

namespace restante::jobs {

inline constexpr const char* admin_space = "~admin";

bool is_unreadable(const auto& result) {
  return failed_with(result, Errc::corrupt) || failed_with(result, Errc::unsupported);
}

// The part of Records that does not depend on their type.
class RecordObjects {
 public:
  RecordObjects(mail::Context& context, std::string kind) : context_(context), kind_(std::move(kind)) {}

  Result<std::optional<std::string>> read(const std::string& id);
  Result<void> update(const std::string& id, const coord::GuardedObject::Change& change);
  Result<void> remove(const std::string& id);
  // Errc::conflict if `is_spent` says no, or the record changes meanwhile.
  Result<void> remove_if(const std::string& id,
                         const std::function<Result<bool>(std::string_view)>& is_spent);
  Result<std::vector<std::string>> list_pool();
  ObjectId object_of(const std::string& id) const;

  static constexpr const char* key = "r";

 private:
  mail::Context& context_;
  std::string kind_;
};

// The admin store's records of one kind, an object each, with a hint index over them. A Record says what the
// index keeps of it with `std::string hint() const`. Answers are settled.
template <class Record>
class Records : Pinned {
 public:
  // Runs once or more, on the record as it is, which is empty if there is none. If it fails, nothing changes.
  using Change = std::function<Result<void>(std::optional<Record>&)>;
  using Visitor = std::function<Result<void>(const std::string& id, const Record&)>;

  Records(mail::Context& context, const std::string& kind)
      : log_(context.ports().log),
        objects_(context, kind),
        hints_(context.store(), {.space = admin_space, .name = kind, .shards = 16},
               [this](const std::string& id) -> Result<std::optional<std::string>> {
                 const Result<std::optional<Record>> record = find(id);
                 if (is_unreadable(record)) return "unreadable";
                 return TRY(record) ? std::optional(record->value().hint()) : std::nullopt;
               }) {}

  Result<std::optional<Record>> find(const std::string& id) {
    return codec::decode_if_present<Record>(TRY(objects_.read(id)));
  }

  // One that is damaged, or of a newer format, must not hide the others.
  Result<std::optional<Record>> find_readable(const std::string& id) {
    Result<std::optional<Record>> record = find(id);
    if (!is_unreadable(record)) return record;
    log_.warn("record_unreadable", {{"object", object_of(id).name}, {"error", record.error().message}});
    return std::nullopt;
  }

  // Atomic, and returns what it has stored. Errors are the change's and GuardedObject::update()'s. A hint
  // that cannot be written fails nothing, so whoever visits a record from a due queue should call
  // refresh_hint().
  Result<Record> update(const std::string& id, const Change& change) {
    std::optional<Record> record;
    std::optional<std::string> hint_before;
    TRY(objects_.update(id, [&](coord::Draft& draft) -> Result<void> {
      record = TRY(draft.find<Record>(RecordObjects::key));
      hint_before = record ? std::optional(record->hint()) : std::nullopt;
      TRY(change(record));
      draft.put(RecordObjects::key, record.value());
      return {};
    }));
    if (record.value().hint() != hint_before) (void)refresh_hint(id);
    return *std::move(record);
  }

  // For a record that no change can bring back to life, and whose id is never used again. Fine if it is gone.
  Result<void> remove(const std::string& id) {
    TRY(hints_.withdraw(id));
    return objects_.remove(id);
  }

  // The same for one whose id may be used again. Errc::conflict unless it still `is_spent`.
  Result<void> remove_if(const std::string& id, const std::function<bool(const Record&)>& is_spent) {
    TRY(hints_.withdraw(id));
    return objects_.remove_if(id, [&](std::string_view bytes) -> Result<bool> {
      if (bytes.empty()) return false;  // A writer is making it anew.
      return is_spent(TRY(codec::decode<Record>(bytes)));
    });
  }
  ObjectId object_of(const std::string& id) const { return objects_.object_of(id); }

  // In the order of their ids, and without listing a pool.
  Result<void> for_each(const std::function<bool(const std::string& hint)>& wanted, const Visitor& visit) {
    return hints_.for_each(wanted, [&](const std::string& id, const std::string&) -> Result<void> {
      const std::optional<Record> record = TRY(find_readable(id));
      return record ? visit(id, *record) : Result<void>();
    });
  }
  Result<void> refresh_hint(const std::string& id) { return hints_.refresh(id); }

  // Lists the pool, gives each record its hint again, and has `visit` do the same for its queues.
  Result<void> rebuild(const Visitor& visit) {
    for (const std::string& id : TRY(objects_.list_pool())) {
      // A writer that died before its first write has left an empty object. One that lives makes it again.
      TRY(tolerate(Errc::conflict, objects_.remove_if(id, [](std::string_view bytes) -> Result<bool> {
        return bytes.empty();
      })));
      TRY(refresh_hint(id));
      if (const std::optional<Record> record = TRY(find_readable(id))) TRY(visit(id, *record));
    }
    return {};
  }

 private:
  Log& log_;
  RecordObjects objects_;
  coord::HintIndex hints_;
};

}  // namespace restante::jobs
