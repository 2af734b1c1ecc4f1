#include "core/transfer/backup/restore.h"

#include <fmt/core.h>

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/removed/legal_hold.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/upload.h"
#include "core/repair/salvage/orphans.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/damaged_account.h"
#include "core/transfer/backup/damaged_mail.h"
#include "core/transfer/backup/losses.h"
#include "core/transfer/backup/moved_mail.h"
#include "core/transfer/backup/provision.h"
#include "core/transfer/backup/settings_restore.h"
#include "core/transfer/backup/snapshot_source.h"
#include "core/transfer/backup/uid_gap.h"
#include "core/transfer/bookmarks.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

constexpr const char* staleness = "its backup had failed, so it comes back as an earlier snapshot had it";

struct LaterImage {
  Stored image;
  WallTime taken;
};

// What the newest snapshot of each account says of it, if that is later than `number`.
Result<std::map<std::string, LaterImage>> later_images(Repository& repository, std::uint64_t number) {
  std::map<std::string, LaterImage> later;
  for (const std::uint64_t other : TRY(repository.numbers())) {
    if (other <= number) continue;
    const Result<Snapshot> snapshot = repository.read_snapshot(other);
    TRY(tolerate(Errc::corrupt, snapshot));
    if (!snapshot) continue;
    for (const auto& [name, account] : snapshot->accounts) later[name] = {account.image, snapshot->taken};
  }
  return later;
}

// A new mailbox draws its UIDVALIDITY from the clock or a counter, and so can meet the one that it must not
// have. Then `listing` gets an unused one for it to take, and the answer is true.
Result<bool> avoid_equal_uid_validity(mail::Account& account, const mail::MailboxRef& mailbox,
                                      FolderListing& listing) {
  const mail::MailboxHeader header = TRY(mail::Mailbox(account.context(), mailbox).read_header());
  if (header.uid_next != 1 || header.uid_validity != listing.uid_validity) return false;
  listing.uid_validity = std::max(header.uid_validity, TRY(account.read_header()).uid_validity) + 1;
  return true;
}

Result<bool> may_hold_mail(mail::Account& account) {
  const mail::Account::State state = TRY(account.read_state());
  return !state.intents.empty() ||
         std::ranges::any_of(state.mailboxes, [](const auto& it) { return it.usage.messages > 0; });
}

// All that it does is an ordinary write, which the change log and the index see. Each step looks before it
// acts, so a run that is cut short is simply run again: users, then each one's mail and settings.
class Restore : Pinned {
 public:
  Restore(mail::Context& context, Repository& repository, const RestoreOptions& options, Report& report)
      : context_(context),
        directory_(context),
        repository_(repository),
        options_(options),
        report_(report),
        public_folders_(Scratch::of(context)) {}

  Result<std::uint64_t> run() {
    accounts_ = TRY(choose_accounts(repository_, options_.snapshot, options_.accounts));
    if (options_.snapshot) later_ = TRY(later_images(repository_, *options_.snapshot));
    std::uint64_t newest = options_.snapshot.value_or(0);
    TRY(mend_directory(context_, report_));
    const Renames renames = TRY(follow_renames(context_, repository_, accounts_, report_));
    for (const auto& [then, now] : renames) {
      if (later_.contains(then)) later_.try_emplace(now, later_.at(then));
    }
    for (const auto& [name, found] : accounts_) newest = std::max(newest, found.number);
    // All of them first, since grants need their grantees.
    provided_ = TRY(provide_accounts(context_, repository_, options_, accounts_, renames, report_));
    // Marks need their public folders.
    if (provided_.contains(public_name)) TRY(report_.isolate(public_name, restore_account(public_name)));
    for (const std::string& name : provided_) {
      if (name != public_name) TRY(report_.isolate(name, restore_account(name)));
    }
    TRY(context_.store().sync());
    return newest;
  }

 private:
  struct Target {
    mail::Account account;
    std::string name;
    AccountImage image;
    std::uint32_t last_uid_validity = 0;  // Of accounts of its name that have been purged.
    bool is_rebuilt = false;              // It has had no mail before this restore.
    std::optional<std::map<mail::MailboxId, mail::ModSeq>> later;  // Its mailboxes in the newest snapshot.
    WallTime last_saved;                                           // When that was taken.
    MovedMail moved;
    bool has_lost_settings = false;
    bool is_first_restore = false;  // Into this account, which is not the snapshot's.
    std::uint64_t losses = 0;       // See mail::AccountHeader.
    std::uint64_t stale_parts = 0;
  };

  Result<WallTime> time_of(std::uint64_t snapshot) {
    if (!times_.contains(snapshot)) times_[snapshot] = TRY(repository_.read_snapshot(snapshot)).taken;
    return times_.at(snapshot);
  }

  Result<Target> target_for(const std::string& name) {
    const mail::NameRecord entry = name == public_name ? mail::NameRecord{.account = mail::public_account}
                                                       : TRY(directory_.read_entry(name));
    Target target{{context_, entry.account}, name, {}, entry.last_uid_validity};
    target.image = TRY(repository_.image_of(accounts_.at(name)));
    const mail::AccountHeader header = TRY(target.account.read_header());
    target.has_lost_settings = header.has_lost_settings;
    target.losses = header.losses;
    const Rebuild rebuild = TRY(read_rebuild(target.account));
    target.is_rebuilt = rebuild == Rebuild::begun;
    target.is_first_restore = target.is_rebuilt || (rebuild == Rebuild::none &&
                                                    entry.account != target.image.id && !options_.mailbox);
    target.last_saved =
        later_.contains(name) ? later_.at(name).taken : TRY(time_of(accounts_.at(name).number));
    if (later_.contains(name)) {
      const Result<AccountImage> later = repository_.read<AccountImage>(later_.at(name).image);
      TRY(tolerate(Errc::corrupt, later));
      target.later.emplace();
      for (const MailboxImage& mailbox : later.value_or(AccountImage()).mailboxes)
        (*target.later)[mailbox.id] = mailbox.modseq;
    }
    return target;
  }

  Result<void> restore_account(const std::string& name) {
    const std::uint64_t failures_before = report_.counts.failures;
    Target target = TRY(target_for(name));
    SnapshotSource source(repository_, name, target.image, options_.uids.value_or(mail::UidSet::from(1)),
                          Scratch::of(context_), report_);
    SettingsRestore settings(target.account, name, target.image, provided_, report_);
    if (accounts_.at(name).account.is_stale) tell_of_staleness(target, name);
    const Contents contents = TRY(source.contents());
    // Whoever names a mailbox wants its mail back there.
    if (!options_.mailbox && TRY(may_hold_mail(target.account))) {
      Report said_later;
      SnapshotSource whole(repository_, name, target.image, mail::UidSet::from(1), Scratch::of(context_),
                           said_later);
      target.moved = TRY(find_moved_mail(target.account, target.image, whole));
    }
    return AccountHold::with(target.account, [&](AccountHold& hold) -> Result<void> {
      for (std::size_t i = 0; i < contents.folders.size(); ++i) {
        const Folder& folder = contents.folders[i];
        if (folder.name != mail::with_canonical_inbox(options_.mailbox.value_or(folder.name))) continue;
        TRY(report_.isolate(folder.place, restore_mailbox(hold, target, source, settings, folder,
                                                          target.image.mailboxes[i])));
      }
      TRY(note_command(target.account, "restore"));
      if (options_.mailbox) return {};
      if (target.is_first_restore || target.has_lost_settings) TRY(restore_hold_and_history(target));
      if (target.is_first_restore) TRY(restore_kept_mail(target));
      if (!target.is_first_restore && options_.sends_held_mail && !target.image.kept.empty())
        report_.notice(name, "--send-held-mail counts only in the first restore of an account");
      TRY(settings.marks(public_folders_, target.has_lost_settings));
      // The public account has the same id in every store.
      const bool lacks_settings =
          target.account.id() != target.image.id || name == public_name || target.has_lost_settings;
      TRY(lacks_settings ? settings.of_account() : settings.removed_scripts());
      if (report_.counts.failures == failures_before + target.stale_parts) TRY(note_all_is_back(target));
      return target.is_first_restore ? note_rebuild(target.account, Rebuild::finished) : Result<void>();
    });
  }

  // All that the snapshot has can come back even so.
  void tell_of_staleness(Target& target, const std::string& place) {
    report_.failure(place, staleness);
    ++target.stale_parts;
  }

  Result<void> note_all_is_back(Target& target) {
    TRY(clear_recovered(target.account, target.name, repository_, target.image, report_));
    TRY(note_settings_restored(target.account));
    if (target.losses != 0 || target.account.id() != target.image.id || target.name == public_name)
      TRY(note_restored(target.account, target.losses, accounts_.at(target.name).account.image));
    const std::vector<std::uint64_t> numbers = TRY(repository_.numbers());
    for (const auto& [number, image] :
         TRY(without_restored(target.account, target.losses, target.image.before_losses))) {
      if (!std::ranges::binary_search(numbers, number)) continue;
      report_.notice(
          target.name,
          fmt::format("it had lost mail before this snapshot; restore with `--snapshot {}` too", number));
    }
    return {};
  }

  Result<void> restore_hold_and_history(Target& target) {
    if (target.image.is_held) TRY(set_legal_hold(target.account, true));
    const auto restore_history = [&]() -> Result<void> {
      std::vector<std::string> pages;
      pages.reserve(target.image.history.size());
      for (const Stored& page : target.image.history)
        pages.push_back(TRY(repository_.read<HistoryImage>(page)).page);
      return add_history_pages(target.account, pages);
    };
    return without_value(report_.isolate(target.name + " history", restore_history()));
  }

  Result<void> restore_kept_mail(Target& target) {
    using Restored = mail::ObjectOwner::Restored;
    for (const KeptImage& kept : target.image.kept) {
      const Result<std::string> bytes = repository_.read_bytes(kept.bytes);
      if (!TRY(report_.isolate(target.name + " held mail", without_value(bytes)))) continue;
      Restored restored = Restored::not_mine;
      for (mail::ObjectOwner* object_owner : options_.object_owners) {
        if (restored == Restored::not_mine)
          restored =
              TRY(object_owner->restore(target.account, kept.record, *bytes, options_.sends_held_mail));
      }
      if (restored == Restored::quietly) continue;
      if (restored != Restored::not_mine) {
        report_.notice(target.name,
                       restored == Restored::resumed
                           ? "a held mail will be sent at its time"
                           : "a held mail may have been sent or cancelled since the snapshot, so it "
                             "is not sent, and goes back to the user in a notice");
        continue;
      }
      const std::string name = TRY(repair::private_recovered_name(target.account));
      TRY(tolerate(Errc::exists, create_mailbox(target.account, name)));
      const mail::MailboxRef recovered = TRY(find_mailbox(target.account, name));
      mail::Upload upload(context_, {&recovered, 1});
      upload.write(*bytes);
      TRY(upload.commit({}, wire::DateTime::at(context_.now())).front());
      report_.notice(target.name, "a held mail of an unknown kind is put into Recovered");
    }
    return {};
  }

  Result<Spool<Listed>> without_moved(Spool<Listed> missing, const mail::UidSet& moved,
                                      const std::string& place) {
    if (moved.empty()) return missing;
    Spool<Listed> rest(missing.scratch());
    TRY(missing.for_each(
        [&](Listed& it) { return moved.contains(it.uid) ? Result<void>() : rest.push(std::move(it)); }));
    if (const std::uint64_t left = missing.size() - rest.size(); left > 0)
      report_.notice(place, counted(left, "of its messages has moved to another mailbox, and stays there",
                                    "of its messages have moved to other mailboxes, and stay there"));
    return rest;
  }

  // Only a mailbox that comes back whole, as its clients last knew it, may pass for the same.
  bool may_keep_uids(const Target& target, const MailboxImage& image) const {
    const bool has_moved_on =
        image.is_stale || accounts_.at(target.name).account.is_stale ||
        (target.later && (!target.later->contains(image.id) || target.later->at(image.id) != image.modseq));
    return !options_.renews_uid_validity && !options_.uids && !has_moved_on &&
           image.uid_validity > target.last_uid_validity;
  }

  // A mailbox that was there before may hold mail that was never shared. A new one gets its grants only where
  // a loss explains why it was missing. Else its owner may have revoked them, and a deletion or purge ends
  // them too.
  static bool may_share(const Target& target, bool is_new) {
    return is_new && (target.has_lost_settings || (target.is_first_restore && target.last_uid_validity == 0));
  }

  // Mail that came while a restore was cut short may sit in the gap. The intake gives that new UIDs.
  Result<void> leave_gap(const Target& target, const mail::MailboxRef& mailbox, bool is_original,
                         bool keeps_uids, mail::Uid after_gap, FolderListing& listing) {
    const mail::MailboxHeader header = TRY(mail::Mailbox(context_, mailbox).read_header());
    const bool shares_uids =
        header.uid_validity == listing.uid_validity || (keeps_uids && header.uid_next == 1);
    if (!shares_uids) return {};
    const mail::Uid gap_end = listing.uid_next + least_uid_gap;
    const bool is_successor = !is_original || target.is_rebuilt;
    if (is_successor) listing.unlisted_uids = mail::UidSet::between(listing.uid_next, gap_end - 1);
    // The original knows what it has given out, unless it is older than the snapshot.
    if (header.uid_next >= (is_successor ? gap_end : listing.uid_next)) return {};
    listing.modseq += after_gap - listing.uid_next;
    listing.uid_next = after_gap;
    return {};
  }

  Result<void> restore_mailbox(AccountHold& hold, Target& target, SnapshotSource& source,
                               SettingsRestore& settings, const Folder& folder, const MailboxImage& image) {
    mail::Account& account = target.account;
    if (image.is_stale) tell_of_staleness(target, folder.place);
    FolderListing listing = TRY(source.open(folder));
    const bool is_original = TRY(account.is_active(image.id));  // Under whatever name.
    const Result<mail::MailboxRef> found =
        is_original ? mail::MailboxRef{account.id(), image.id} : find_mailbox(account, image.name);
    TRY(tolerate(Errc::not_found, found));
    const mail::MailboxRef mailbox =
        found ? *found : TRY(create_mailbox(account, image.name, {.uses = image.uses}));
    const bool takes_settings = (!is_original || target.is_rebuilt) && !options_.uids;
    const bool is_remade = is_original && !options_.uids && TRY(rename_if_remade(account, image));
    const bool is_new = !found || target.is_rebuilt;
    if (takes_settings || is_remade || (target.has_lost_settings && !options_.uids))
      TRY(settings.of_mailbox(image, mailbox, is_new || is_remade, is_remade || may_share(target, is_new)));

    const std::optional<mail::Uid> after_gap =
        uid_next_after_gap(image.uid_next, context_.now() - target.last_saved);
    const bool keeps_uids = after_gap && may_keep_uids(target, image);
    if (keeps_uids) listing.id = image.origin.value_or(image.id);
    if (after_gap) TRY(leave_gap(target, mailbox, is_original, keeps_uids, *after_gap, listing));
    const bool is_renewed =
        !keeps_uids && !is_original && TRY(avoid_equal_uid_validity(account, mailbox, listing));
    const Intake intake{
        source, listing, folder.name, folder.place, mailbox, report_, keeps_uids || is_renewed};
    Match match = TRY(match_for_intake(hold, intake));
    const Spool<Listed> missing = TRY(without_moved(TRY(clear_away_damaged(context_, intake, match)),
                                                    target.moved[image.id], folder.place));
    report_.counts.unchanged += match.messages.size() - missing.size();
    TRY(take_in(hold, intake, match, missing));
    ++report_.counts.folders;
    if (target.name != public_name || (!takes_settings && missing.empty())) return {};
    Report said_before;
    return public_folders_.add(image.id, mailbox.id,
                               TRY(match_folder(context_, mailbox, source, listing, said_before)));
  }

  mail::Context& context_;
  mail::Directory directory_;
  Repository& repository_;
  const RestoreOptions& options_;
  Report& report_;
  std::map<std::string, Repository::Found> accounts_;  // Those to restore,
  std::set<std::string> provided_;                     // and those of them that the store has by now.
  std::map<std::string, LaterImage> later_;
  std::map<std::uint64_t, WallTime> times_;  // Of snapshots.
  PublicFolders public_folders_;
};

}  // namespace

Result<std::map<std::string, Repository::Found>> choose_accounts(Repository& repository,
                                                                 std::optional<std::uint64_t> snapshot,
                                                                 const std::set<std::string>& accounts) {
  std::set<std::string> names;
  for (const std::string& name : accounts) names.insert(TRY(name_in_snapshot(name)));
  std::map<std::string, Repository::Found> chosen;
  if (snapshot) {
    for (const auto& [name, account] : TRY(repository.read_snapshot(*snapshot)).accounts) {
      if (names.empty() || names.contains(name)) chosen[name] = {*snapshot, account};
    }
  } else {
    if (TRY(repository.numbers()).empty()) return fail(Errc::not_found, "there is no snapshot");
    chosen = TRY(repository.newest_accounts(
        names, [](std::uint64_t, const Error& cause) -> Result<void> { return std::unexpected(cause); }));
  }
  for (const std::string& name : names) {
    if (chosen.contains(name)) continue;
    return fail(Errc::not_found, snapshot ? fmt::format("snapshot {} has no account {}", *snapshot, name)
                                          : "no snapshot has the account " + name);
  }
  return chosen;
}

Result<std::uint64_t> restore(mail::Context& context, const std::string& repository,
                              const RestoreOptions& options, Report& report) {
  Repository reader = TRY(Repository::open(context.ports().disk, repository));
  return Restore(context, reader, options, report).run();
}

}  // namespace restante::transfer
