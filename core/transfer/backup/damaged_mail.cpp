#include "core/transfer/backup/damaged_mail.h"

#include <fmt/core.h>

#include "core/mail/write/expunge.h"
#include "core/transfer/digest.h"
#include "core/transfer/stored_messages.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

constexpr std::size_t checked_at_once = 1024;

// Those that it expunges become missing in `window`. Returns how many they are.
Result<std::uint64_t> clear_window(mail::Context& context, const Intake& intake, mail::MailboxView& view,
                                   std::span<Matched> window) {
  const auto [entries, indexes] = TRY(read_counterparts(view, window));
  Digests here;
  TRY(read_stored(context, intake.mailbox, entries, here));
  std::vector<Matched*> damaged;
  std::vector<Listed> listed;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!failed_with(here.of(i), Errc::corrupt)) continue;
    Matched& it = window[indexes[i]];
    it.listed.flags = entries[i].flags;
    damaged.push_back(&it);
    listed.push_back(it.listed);
  }
  Digests there;
  TRY(intake.source.read(listed, there));
  mail::UidSet doomed;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (intake.report.accept(intake.source.place_of(listed[i]), there.of(i)))
      doomed.append(std::exchange(damaged[i]->uid, 0));
  }
  if (!doomed.empty()) TRY(expunge(context, intake.mailbox, doomed, mail::Expunge::for_good));
  return doomed.size();
}

}  // namespace

Result<Spool<Listed>> clear_away_damaged(mail::Context& context, const Intake& intake, const Match& match) {
  mail::MailboxView view = TRY(mail::MailboxView::open(context, intake.mailbox));
  Spool<Listed> missing(match.messages.scratch());
  std::uint64_t cleared = 0;
  TRY(match.messages.in_windows(checked_at_once, [&](std::span<Matched> window) -> Result<void> {
    cleared += TRY(clear_window(context, intake, view, window));
    for (Matched& it : window) {
      if (it.uid == 0) TRY(missing.push(std::move(it.listed)));
    }
    intake.report.progress(intake.place);
    return {};
  }));
  if (cleared > 0)
    intake.report.notice(intake.place,
                         counted(cleared, "damaged message is", "damaged messages are") + " replaced");
  return missing;
}

}  // namespace restante::transfer
