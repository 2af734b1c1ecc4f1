#include "core/jobs/submissions/roster.h"

#include <fmt/core.h>

namespace restante::jobs::submissions {
namespace {

constexpr const char* count_key = "held";
constexpr const char* entry_prefix = "held/";

struct Count {
  static constexpr codec::Format format{"submission count", 1};
  static auto fields(auto& self) { return std::tie(self.entries); }

  std::uint32_t entries = 0;
};

struct Entry {
  static constexpr codec::Format format{"submission roster entry", 1};
  static auto fields(auto& self) { return std::tie(self.copy); }

  mail::Blob copy;
};

std::string key_of(const mail::Blob& copy) { return entry_prefix + copy.id.hex(); }

}  // namespace

Result<void> enroll(mail::Account& account, const mail::Blob& copy, std::uint32_t limit) {
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    TRY(edit.draft.prefetch({key_of(copy), count_key}));
    if (TRY(edit.draft.find<Entry>(key_of(copy)))) return {};
    const Count count = TRY(edit.draft.find<Count>(count_key)).value_or(Count());
    if (count.entries >= limit)
      return fail(Errc::over_quota, fmt::format("an account has at most {} submissions", limit));
    edit.draft.put(count_key, Count{count.entries + 1});
    edit.draft.put_uncached(key_of(copy), Entry{copy});
    return {};
  });
}

Result<void> strike_off(mail::Account& account, const mail::Blob& copy) {
  TRY(remove_blobs(account.context().store(), account.id(), {&copy, 1}));
  const auto erase = [&](mail::AccountEdit& edit) -> Result<void> {
    // A purge that is cut short needs the roster again, and erases all of it in the end.
    if (edit.header.closed) return {};
    TRY(edit.draft.prefetch({key_of(copy), count_key}));
    if (!TRY(edit.draft.find<Entry>(key_of(copy)))) return {};
    const Count count = TRY(edit.draft.get<Count>(count_key));
    edit.draft.put(count_key, Count{count.entries - 1});
    edit.draft.erase(key_of(copy));
    return {};
  };
  return tolerate(Errc::closed, account.update(erase));
}

Result<std::vector<mail::Blob>> read_roster(mail::Account& account) {
  const std::vector<Entry> entries = TRY(account.list<Entry>(entry_prefix));
  std::vector<mail::Blob> copies;
  copies.reserve(entries.size());
  for (const Entry& entry : entries) copies.push_back(entry.copy);
  return copies;
}

}  // namespace restante::jobs::submissions
