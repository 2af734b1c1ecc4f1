#include "core/transfer/backup/restore.h"

#include <fmt/core.h>

#include <ranges>

#include "core/mail/directory.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/seen_marks.h"
#include "core/mail/settings.h"
#include "core/mail/sharing.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/snapshot_source.h"
#include "core/transfer/intake.h"

namespace restante::transfer {
namespace {

using NameState = mail::NameRecord::State;

// What the newest snapshot of each account says of it, if that is later than `number`.
Result<std::map<std::string, Stored>> later_images(Repository& repository, std::uint64_t number) {
  std::map<std::string, Stored> later;
  for (const std::uint64_t other : TRY(repository.numbers())) {
    if (other <= number) continue;
    const Result<Snapshot> snapshot = repository.read_snapshot(other);
    TRY(tolerate(Errc::corrupt, snapshot));
    if (!snapshot) continue;
    for (const auto& [name, account] : snapshot->accounts) later[name] = account.image;
  }
  return later;
}

// All that it does is an ordinary write, which the change log and the index see. Each step looks before it
// acts, so a run that is cut short is simply run again: users, then mail, then each one's settings.
class Restore : Pinned {
 public:
  Restore(mail::Context& context, Repository& repository, const RestoreOptions& options, Report& report)
      : context_(context), directory_(context), repository_(repository), options_(options), report_(report) {}

  Result<std::uint64_t> run() {
    std::set<std::string> names;
    for (const std::string& name : options_.accounts) names.insert(TRY(name_in_snapshot(name)));
    const std::uint64_t number =
        options_.snapshot ? *options_.snapshot : TRY(choose_snapshot(repository_, names));
    accounts_ = TRY(repository_.read_snapshot(number)).accounts;
    later_ = TRY(later_images(repository_, number));
    for (const std::string& name : names) {
      if (!accounts_.contains(name))
        return fail(Errc::not_found, fmt::format("snapshot {} has no account {}", number, name));
    }
    if (!names.empty()) std::erase_if(accounts_, [&](const auto& it) { return !names.contains(it.first); });
    // Grants need their grantees, and marks their public folders.
    std::vector<std::string> sound;
    for (const auto& [name, account] : accounts_) {
      if (TRY(isolate(name, provide(name))))
        sound.insert(name == public_name ? sound.begin() : sound.end(), name);
    }
    for (const std::string& name : sound) TRY(isolate(name, restore_account(name)));
    TRY(context_.store().sync());
    return number;
  }

 private:
  struct Target {
    mail::Account account;
    std::string name;
    AccountImage image;
    std::uint32_t last_uid_validity = 0;  // Of accounts of its name that have been purged.
    std::optional<std::map<mail::MailboxId, mail::ModSeq>> later;  // Its mailboxes in the newest snapshot.
  };

  // What is wrong with one account stops no other. Returns whether all was well.
  Result<bool> isolate(const std::string& name, const Result<void>& done) {
    if (!failed_with(done, Errc::over_quota) && !failed_with(done, Errc::corrupt)) TRY(done);
    return report_.accept(name, done);
  }

  Result<void> provide(const std::string& name) {
    const auto image = TRY(repository_.read<AccountImage>(accounts_.at(name).image));
    if (options_.mailbox) TRY(check_choice(name, image));
    if (name == public_name) {
      TRY(open_public_account(context_));
      return {};
    }
    if (TRY(directory_.read_entry(name)).state == NameState::active) return {};
    return tolerate(Errc::exists, directory_.add(name, image.password_hash));
  }

  Result<void> check_choice(const std::string& name, const AccountImage& image) const {
    const auto mailbox = std::ranges::find(image.mailboxes, mail::with_canonical_inbox(*options_.mailbox),
                                           &MailboxImage::name);
    if (mailbox == image.mailboxes.end())
      return fail(Errc::not_found,
                  fmt::format("in that snapshot {} has no mailbox {:?}", name, *options_.mailbox));
    if (options_.uids && ((mailbox->uids | mailbox->lost) & *options_.uids).empty())
      return fail(Errc::not_found, "in that snapshot the mailbox has no such message");
    return {};
  }

  Result<Target> target_for(const std::string& name) {
    const mail::NameRecord entry = name == public_name ? mail::NameRecord{.account = mail::public_account}
                                                       : TRY(directory_.read_entry(name));
    Target target{{context_, entry.account}, name, {}, entry.last_uid_validity};
    target.image = TRY(repository_.read<AccountImage>(accounts_.at(name).image));
    if (later_.contains(name)) {
      const Result<AccountImage> later = repository_.read<AccountImage>(later_.at(name));
      TRY(tolerate(Errc::corrupt, later));
      target.later.emplace();
      for (const MailboxImage& mailbox : later.value_or(AccountImage()).mailboxes)
        (*target.later)[mailbox.id] = mailbox.modseq;
    }
    return target;
  }

  Result<void> restore_account(const std::string& name) {
    Target target = TRY(target_for(name));
    SnapshotSource source(repository_, name, target.image, options_.uids.value_or(mail::UidSet::from(1)),
                          report_);
    const Contents contents = TRY(source.contents());
    return AccountHold::with(target.account, [&](AccountHold& hold) -> Result<void> {
      for (std::size_t i = 0; i < contents.folders.size(); ++i) {
        const Folder& folder = contents.folders[i];
        if (folder.name == mail::with_canonical_inbox(options_.mailbox.value_or(folder.name)))
          TRY(restore_mailbox(hold, target, source, folder, target.image.mailboxes[i]));
      }
      // The public account has the same id in every store.
      const bool is_original = target.account.id() == target.image.id && name != public_name;
      if (options_.mailbox) return {};
      TRY(restore_marks(target));
      return is_original ? Result<void>() : restore_settings(target);
    });
  }

  // Only a mailbox that comes back whole, as its clients last knew it, may pass for the same.
  bool may_keep_uids(const Target& target, const MailboxImage& image) const {
    const bool has_moved_on =
        target.later && (!target.later->contains(image.id) || target.later->at(image.id) != image.modseq);
    return !options_.renews_uid_validity && !options_.uids && !has_moved_on &&
           image.uid_validity > target.last_uid_validity;
  }

  Result<void> restore_mailbox(AccountHold& hold, Target& target, SnapshotSource& source,
                               const Folder& folder, const MailboxImage& image) {
    mail::Account& account = target.account;
    const FolderListing listing = TRY(source.open(folder));
    const bool is_original = TRY(account.is_active(image.id));  // Under whatever name.
    const mail::MailboxRef mailbox = is_original ? mail::MailboxRef{account.id(), image.id}
                                                 : TRY(find_or_create(account, image.name, image.uses));
    const bool takes_settings = !is_original && !options_.uids;
    if (takes_settings && !image.counts) TRY(set_counted(account, mailbox.id, false));
    Match match = TRY(match_folder(context_, mailbox, listing));
    const std::vector<std::size_t> missing = match.missing();
    report_.counts.unchanged += match.uids.size() - missing.size();
    TRY(take_in(hold,
                {source, listing, folder.name, folder.place, mailbox, report_, may_keep_uids(target, image)},
                match, missing));
    ++report_.counts.folders;
    if (!takes_settings) return {};
    if (target.name == public_name) {
      PublicFolder& known = public_folders_[image.id];
      known.id = mailbox.id;
      for (std::size_t i = 0; i < match.uids.size(); ++i)
        known.uids.emplace_back(listing.messages[i].uid, match.uids[i]);
    }
    return restore_settings(target, image, mailbox);
  }

  Result<void> restore_settings(Target& target, const MailboxImage& image, const mail::MailboxRef& mailbox) {
    if (!image.uses.empty()) TRY(set_uses(target.account, mailbox.id, image.uses));
    for (const auto& [then, rights] : image.acl) {
      if (const auto now = TRY(identify(target, then))) {
        TRY(set_rights(target.account, mailbox.id, *now, rights));
      } else if (target.image.names.contains(then)) {
        report_.notice(target.name + ' ' + image.name,
                       "it is no longer shared with " + target.image.names.at(then));
      }
    }
    if (std::ranges::binary_search(target.image.subscriptions, image.name))
      TRY(set_subscribed(target.account, image.name, true));
    return restore_annotations(target, image.annotations, mailbox);
  }

  // The quota comes last, so that an account that was over it gets all its mail.
  Result<void> restore_settings(Target& target) {
    const std::vector<std::string> subscribed = TRY(list_subscriptions(target.account));
    for (const std::string& name : target.image.subscriptions) {
      if (!std::ranges::binary_search(subscribed, name)) TRY(set_subscribed(target.account, name, true));
    }
    TRY(restore_annotations(target, target.image.annotations, std::nullopt));
    const bool has_quota = TRY(target.account.read_header()).quota != mail::Usage();
    return has_quota ? Result<void>() : set_quota(target.account, target.image.quota);
  }

  // Those that are set now stay.
  Result<void> restore_annotations(Target& target, const AnnotationsByUser& by_user,
                                   const std::optional<mail::MailboxRef>& mailbox) {
    if (by_user.empty()) return {};
    AnnotationsByUser present =
        TRY(list_annotations(target.account, mailbox ? mailbox->id : mail::MailboxId()));
    for (const auto& [then, annotations] : by_user) {
      const std::optional<mail::AccountId> now = TRY(identify(target, then));
      if (!now) continue;
      mail::AnnotationChanges changes(annotations.begin(), annotations.end());
      std::erase_if(changes, [&](const auto& it) { return present[*now].contains(it.first); });
      if (!changes.empty()) TRY(set_annotations(context_, *now, mailbox, changes));
    }
    return {};
  }

  Result<void> restore_marks(Target& target) {
    mail::Account commons(context_, mail::public_account);
    for (const auto& [folder, marks] : target.image.seen_marks) {
      const auto made = public_folders_.find(folder);
      if (made == public_folders_.end()) {
        if (target.account.id() == target.image.id) continue;
        const Result<bool> is_original = commons.is_active(folder);
        TRY(tolerate(Errc::closed, is_original));
        if (is_original.value_or(false)) TRY(set_seen_marks(target.account, folder, marks, true));
        continue;
      }
      std::set<mail::Uid> seen;
      for (const auto& [then, now] : made->second.uids) {
        if (now != 0 && marks.contains(then)) seen.insert(now);
      }
      mail::UidSet uids;
      for (const mail::Uid uid : seen) uids.append(uid);
      TRY(set_seen_marks(target.account, made->second.id, uids, true));
    }
    return {};
  }

  // Who has an id of the snapshot now. Someone who has taken a purged name inherits nothing.
  Result<std::optional<mail::AccountId>> identify(const Target& target, const mail::AccountId& then) {
    if (then == mail::anyone) return then;
    if (then == target.image.id) return target.account.id();
    const auto name = target.image.names.find(then);
    if (name == target.image.names.end()) return std::nullopt;
    const mail::NameRecord entry = TRY(directory_.read_entry(name->second));
    const bool is_the_same =
        entry.account == then || entry.last_uid_validity == 0 || accounts_.contains(name->second);
    return entry.state == NameState::active && is_the_same ? std::optional(entry.account) : std::nullopt;
  }

  struct PublicFolder {
    mail::MailboxId id;
    std::vector<std::pair<mail::Uid, mail::Uid>> uids;  // In the snapshot, and here.
  };

  mail::Context& context_;
  mail::Directory directory_;
  Repository& repository_;
  const RestoreOptions& options_;
  Report& report_;
  std::map<std::string, Snapshot::Account> accounts_;  // Those to restore.
  std::map<std::string, Stored> later_;
  std::map<mail::MailboxId, PublicFolder> public_folders_;  // Those made anew, by their ids in the snapshot.
};

}  // namespace

Result<std::uint64_t> choose_snapshot(Repository& repository, const std::set<std::string>& accounts) {
  const std::vector<std::uint64_t> numbers = TRY(repository.numbers());
  for (const std::uint64_t number : numbers | std::views::reverse) {
    const Snapshot snapshot = TRY(repository.read_snapshot(number));
    const auto has = [&](const std::string& name) { return snapshot.accounts.contains(name); };
    if (accounts.empty() ? snapshot.selection.empty() : std::ranges::all_of(accounts, has)) return number;
  }
  if (accounts.empty() && !numbers.empty()) return numbers.back();
  return fail(Errc::not_found,
              accounts.empty() ? "there is no snapshot" : "no snapshot has all that is asked for");
}

Result<std::uint64_t> restore(mail::Context& context, const std::string& repository,
                              const RestoreOptions& options, Report& report) {
  Repository reader = TRY(Repository::open(context.ports().disk, repository));
  return Restore(context, reader, options, report).run();
}

}  // namespace restante::transfer
