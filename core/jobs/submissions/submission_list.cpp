#include "core/jobs/submissions/submission_list.h"

#include <fmt/core.h>

#include "core/jobs/copy_list.h"

namespace restante::jobs::submissions {
namespace {

struct Entry {
  static constexpr codec::Format format{"submission list entry", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.copy), codec::since<2>(self.is_accepted));
  }

  mail::Blob copy;
  bool is_accepted = false;
};

constexpr CopyList<Entry> submission_list("held");

}  // namespace

Result<void> add_to_list(mail::Account& account, const mail::Blob& copy, std::uint32_t limit) {
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(edit.check_open());
    if (TRY(submission_list.find(edit.draft, copy.id))) return {};
    const Entry entry{copy};
    if (!TRY(submission_list.add(edit.draft, {&entry, 1}, limit)))
      return fail(Errc::over_quota, fmt::format("an account has at most {} submissions", limit));
    return {};
  });
}

Result<void> remove_from_list(mail::Account& account, const mail::Blob& copy) {
  TRY(remove_blobs(account.context().store(), account.id(), {&copy, 1}));
  const auto erase = [&](mail::AccountEdit& edit) -> Result<void> {
    // A purge that is cut short needs the submission list again, and erases all of it in the end.
    if (!edit.header.closed) TRY(submission_list.erase(edit.draft, copy.id));
    return {};
  };
  return tolerate(Errc::no_account, account.update(erase));
}

Result<std::vector<mail::Blob>> read_submission_list(mail::Account& account) {
  const std::vector<Entry> entries = TRY(submission_list.list(account));
  std::vector<mail::Blob> copies;
  copies.reserve(entries.size());
  for (const Entry& entry : entries) copies.push_back(entry.copy);
  return copies;
}

Result<std::vector<ObjectId>> listed_chunks(mail::Account& account) {
  return submission_list.chunks(account);
}

Result<void> note_acceptance(mail::Account& account, const mail::Blob& copy) {
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (!edit.header.closed && TRY(submission_list.find(edit.draft, copy.id)))
      submission_list.replace(edit.draft, {copy, true});
    return {};
  });
}

Result<bool> is_accepted(mail::Account& account, const mail::Blob& copy) {
  return TRY(submission_list.look_up(account, copy.id)).entry.value_or(Entry()).is_accepted;
}

Result<void> disown(mail::Account& account, const mail::Blob& copy) {
  const std::uint64_t token = account.context().ports().random.next();
  return account.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (!edit.header.closed && TRY(submission_list.erase(edit.draft, copy.id))) edit.header.losses = token;
    return {};
  });
}

void recount_list(coord::Remains& account) { submission_list.recount(account); }

}  // namespace restante::jobs::submissions
