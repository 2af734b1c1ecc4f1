#include "core/transfer/backup/public_folders.h"

#include "core/transfer/sorter.h"

namespace restante::transfer {

Result<void> PublicFolders::add(const mail::MailboxId& then, const mail::MailboxId& now, const Match& match) {
  Sorter<NowAndThen> sorter(uids_.scratch());
  TRY(match.messages.for_each([&](const Matched& it) {
    return it.uid == 0 ? Result<void>() : sorter.push({it.uid, it.listed.uid});
  }));
  const std::uint64_t first = uids_.size();
  TRY(TRY(std::move(sorter).finish()).for_each([this](NowAndThen it) { return uids_.push(it); }));
  folders_[then] = {now, first, uids_.size()};
  return {};
}

std::optional<mail::MailboxId> PublicFolders::id_of(const mail::MailboxId& folder) const {
  return folders_.contains(folder) ? std::optional(folders_.at(folder).id) : std::nullopt;
}

Result<mail::UidSet> PublicFolders::uids_of(const mail::MailboxId& folder, const mail::UidSet& uids) const {
  mail::UidSet now;
  Spool<NowAndThen>::Cursor cursor(uids_, folders_.at(folder).first, folders_.at(folder).end);
  while (const std::optional<NowAndThen> it = TRY(cursor.take())) {
    if (uids.contains(it->second)) now.append(it->first);
  }
  return now;
}

}  // namespace restante::transfer
