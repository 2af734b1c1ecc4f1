#include "core/jobs/submissions/roster.h"

#include <fmt/core.h>

#include "core/jobs/copy_list.h"

namespace restante::jobs::submissions {
namespace {

struct Entry {
  static constexpr codec::Format format{"submission roster entry", 1};
  static auto fields(auto& self) { return std::tie(self.copy); }

  mail::Blob copy;
};

constexpr CopyList<Entry> roster("held");

}  // namespace

Result<void> enroll(mail::Account& account, const mail::Blob& copy, std::uint32_t limit) {
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    if (TRY(roster.find(edit.draft, copy.id))) return {};
    const Entry entry{copy};
    if (!TRY(roster.add(edit.draft, {&entry, 1}, limit)))
      return fail(Errc::over_quota, fmt::format("an account has at most {} submissions", limit));
    return {};
  });
}

Result<void> strike_off(mail::Account& account, const mail::Blob& copy) {
  TRY(remove_blobs(account.context().store(), account.id(), {&copy, 1}));
  const auto erase = [&](mail::AccountEdit& edit) -> Result<void> {
    // A purge that is cut short needs the roster again, and erases all of it in the end.
    if (!edit.header.closed) TRY(roster.erase(edit.draft, copy.id));
    return {};
  };
  return tolerate(Errc::closed, account.update(erase));
}

Result<std::vector<mail::Blob>> read_roster(mail::Account& account) {
  const std::vector<Entry> entries = TRY(roster.list(account));
  std::vector<mail::Blob> copies;
  copies.reserve(entries.size());
  for (const Entry& entry : entries) copies.push_back(entry.copy);
  return copies;
}

Result<std::vector<ObjectId>> chunks_on_roster(mail::Account& account) { return roster.chunks(account); }

}  // namespace restante::jobs::submissions
