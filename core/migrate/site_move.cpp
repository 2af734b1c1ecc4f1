#include "core/migrate/site_move.h"

#include "core/access/catalog.h"
#include "core/mail/account/account_name.h"
#include "core/migrate/switch_marks.h"

namespace restante::migrate {
namespace {

using transfer::Report;

struct Moved : OldUser {
  static auto fields(auto& self) { return std::tuple_cat(OldUser::fields(self), std::tie(self.digest)); }

  std::optional<mail::BlobId> digest;  // None unless all of it has come.
};

std::optional<mail::BlobId> watched(Watcher& watcher, const std::string& account,
                                    const std::function<Result<mail::BlobId>(Report&)>& move) {
  Report report{.on_remark = std::bind_front(&Watcher::hear, &watcher, account)};
  Report::Counts told;
  report.on_progress = [&](const std::string& /*folder*/) {
    const Report::Counts& now = report.counts;
    watcher.add_progress({.copied = now.copied - told.copied,
                          .reflagged = now.reflagged - told.reflagged,
                          .expunged = now.expunged - told.expunged,
                          .bytes = now.bytes - told.bytes});
    told = now;
  };
  const Result<mail::BlobId> digest = move(report);
  report.accept("", digest);
  report.progress("");
  watcher.end_account(account, report.counts.failures == 0);
  return report.counts.failures == 0 ? std::optional(*digest) : std::nullopt;
}

std::string objection_to(const std::optional<mail::BlobId>& digest,
                         const std::function<Result<mail::BlobId>()>& look) {
  if (!digest) return "it has failures, which are named above";
  const Result<mail::BlobId> now = look();
  if (!now) return now.error().message;
  return *now == *digest ? "" : "it has changed on the old server meanwhile";
}

// Else a user whom the site has removed between two runs could log in again after the switch.
Result<void> disable_if_departed(const SiteMove& move, SwitchMarks& marks, const mail::User& user) {
  mail::Account account(move.mover.users().context(), user.account);
  if (!TRY(has_carried(account, login_group_id)) || TRY(move.site.describe({&user.name, 1})).front())
    return {};
  Report report{.on_remark = std::bind_front(&Watcher::hear, &move.watcher, user.name)};
  if (TRY(marks.may_have_switched(user))) {
    report.failure(
        "",
        "the old server no longer has this user, who may have switched and so can still log in; if "
        "they have left, run `user disable`");
    return {};
  }
  report.notice(
      "", "the old server no longer has this user, so logins are disabled; `user purge` removes the mail");
  const SettingGroup login = TRY(login_settings(move.mover.users(), user, {.is_disabled = true}));
  return carry(account, {&login, 1}, report);
}

Result<void> disable_departed(const SiteMove& move, SwitchMarks& marks,
                              const transfer::Spool<OldUser>& users) {
  const auto account_of = [](const OldUser& it) {
    return mail::in_ascii(mail::canonical_account_name(it.name).value());
  };
  return mail::Directory(move.mover.users().context())
      .for_each_entry([&](const std::string& name, const mail::NameRecord& entry) -> Result<void> {
        const std::string key = mail::in_ascii(name);
        if (!entry.is_active_for(entry.account) || entry.login.is_disabled || !move.choice.takes(name))
          return {};
        const std::optional<OldUser> next =
            TRY(users.first_not([&](const OldUser& it) { return account_of(it) < key; }));
        return next && account_of(*next) == key ? Result<void>()
                                                : disable_if_departed(move, marks, entry.as_user(name));
      });
}

}  // namespace

// The second look comes when all accounts have been moved, so it covers the whole of the run.
Result<void> SiteMove::run(const transfer::Spool<OldUser>& users) {
  SwitchMarks marks(mover.users());
  TRY(marks.review(site, users, choice, jobs));
  const std::string public_name(access::public_root);
  std::optional<mail::BlobId> public_digest;
  if (const std::optional<OldUser>& reader = reader_of_public_folders)
    public_digest =
        watched(watcher, public_name, std::bind_front(&AccountMover::move_public_folders, &mover, *reader));
  transfer::Spool<Moved> moved(users.scratch());
  Mutex pushing;
  TRY(for_each_at_once<OldUser>(site, users, jobs, [&](const OldUser& user) {
    const std::optional<mail::BlobId> digest =
        watched(watcher, user.name, std::bind_front(&AccountMover::move, &mover, user));
    const Mutex::Lock lock(pushing);
    if (is_final)
      (void)moved.push({{user.name, user.login, user.plugins}, digest});  // A failure shows when it is read.
  }));
  if (!is_final) return {};

  const std::set<std::string> connected = TRY(site.connected_users());
  TRY(for_each_at_once<Moved>(site, moved, jobs, [&](const Moved& it) {
    std::string objection = objection_to(it.digest, std::bind_front(&AccountMover::look_at, &mover, it));
    if (objection.empty() && connected.contains(it.name))
      objection = "it still has a session on the old server";
    const Result<void> noted = objection.empty() ? marks.mark(it.name) : Result<void>();
    watcher.give_verdict(it.name, noted ? objection : noted.error().message);
  }));
  if (const std::optional<OldUser>& reader = reader_of_public_folders)
    watcher.give_verdict(
        public_name,
        objection_to(public_digest, std::bind_front(&AccountMover::look_at_public_folders, &mover, *reader)));
  if (!choice.list) TRY(disable_departed(*this, marks, users));
  return mover.users().context().store().sync();
}

}  // namespace restante::migrate
