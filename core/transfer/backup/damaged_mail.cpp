#include "core/transfer/backup/damaged_mail.h"

#include <fmt/core.h>

#include "core/mail/expunge.h"
#include "core/transfer/digest.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::size_t checked_at_once = 1024;

// Returns how many it has expunged.
Result<std::uint64_t> clear_batch(mail::Context& context, const Intake& intake, mail::MailboxView& view,
                                  const std::map<mail::Uid, std::size_t>& index_by_uid,
                                  FolderListing& listing, Match& match) {
  const std::vector<mail::Message> messages =
      TRY(read_entries(view, mail::UidSet::keys_of(index_by_uid))).messages;
  Digests here;
  TRY(read_stored(context, intake.mailbox, messages, here));
  std::vector<std::size_t> indexes;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (!failed_with(here.of(i), Errc::corrupt)) continue;
    indexes.push_back(index_by_uid.at(messages[i].uid));
    listing.messages.set_flags(indexes.back(), messages[i].flags);
  }
  Digests there;
  TRY(intake.source.read(indexes, there));
  mail::UidSet doomed;
  for (const std::size_t index : indexes) {
    if (intake.report.accept(intake.source.place_of(index), there.of(index)))
      doomed.append(std::exchange(match.uids[index], 0));
  }
  if (!doomed.empty()) TRY(expunge(context, intake.mailbox, doomed, mail::Expunge::all));
  return doomed.size();
}

}  // namespace

Result<void> clear_away_damaged(mail::Context& context, const Intake& intake, FolderListing& listing,
                                Match& match) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, intake.mailbox));
  std::map<mail::Uid, std::size_t> batch;
  std::uint64_t cleared = 0;
  for (std::size_t index = 0; index < match.uids.size(); ++index) {
    if (match.uids[index] != 0) batch.emplace(match.uids[index], index);
    if (batch.size() < checked_at_once && index + 1 < match.uids.size()) continue;
    cleared += TRY(clear_batch(context, intake, view, std::exchange(batch, {}), listing, match));
    intake.report.progress(intake.place);
  }
  if (cleared > 0)
    intake.report.notice(intake.place, fmt::format("{} damaged messages are replaced", cleared));
  return {};
}

}  // namespace restante::transfer
