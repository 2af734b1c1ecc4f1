#include "core/mail/changes/change_log.h"

namespace restante::mail {

namespace key = account_key;

// The pages of the log need not be of one moment, since entries never change. The intents are read before its
// last page: one that is recorded in between then shows twice, and not never.
Result<Changes> changes_since(Account& account, const LogPosition& position) {
  const std::vector<Intent> intents = TRY(account.list<Intent>(key::intents));
  Changes changes{.position = position};
  for (bool more = true; more;) {
    const Scan scan{.prefix = key::log, .after = key::log_entry(changes.position.sequence)};
    Result<ObjectView> view = account.context().store().read_one(
        {.object = account_object(account.id()), .keys = {key::header}, .scans = {scan}});
    TRY(tolerate(Errc::not_found, view));
    if (!view || view->keys.empty()) return account.explain_absence();
    const auto header = TRY(codec::decode<AccountHeader>(view->keys[key::header]));
    Changes anew{
        .position = {header.log_epoch, header.log_next - 1}, .resynchronise = true, .news = header.news};
    changes.news = header.news;
    const std::uint64_t next = changes.position.sequence + 1;
    if (position.epoch != header.log_epoch || next < header.log_first || next > header.log_next) return anew;
    for (const auto& [stored_key, bytes] : view->pages.front().entries) {
      Result<LogEntry> entry = codec::decode<LogEntry>(bytes);
      if (failed_with(entry, Errc::corrupt) || stored_key != key::log_entry(++changes.position.sequence))
        return anew;
      changes.entries.push_back(TRY(std::move(entry)));
    }
    more = view->pages.front().more;
    if (!more && changes.position != anew.position) return anew;  // Its last entries are lost.
  }
  for (const Intent& intent : intents)
    changes.entries.push_back({intent.mailbox, std::nullopt, intent.uid_floor});
  return changes;
}

ChangeFollower::ChangeFollower(Account account, Doorbell* bell)
    : account_(std::move(account)),
      follower_(account_.context().watches(), account_object(account_.id()), bell) {}

Result<void> ChangeFollower::wait(Instant deadline) {
  if (deadline_in(0s) < asked_until_) return follower_.next(deadline);
  keep_asking();
  return {};  // A change before this may have notified nobody.
}

void ChangeFollower::keep_asking() {
  if (deadline_in(0s) < asked_until_) return;
  const Result<void> asked = account_.update([](AccountEdit& edit) -> Result<void> {
    if (edit.context.is_older(edit.header.watched, watch_lifetime / 4))
      edit.header.watched = edit.context.now();
    return {};
  });
  asked_until_ = deadline_in(asked ? watch_lifetime / 4 : account_.context().limits().poll);
}

}  // namespace restante::mail
