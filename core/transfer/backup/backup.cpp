#include "core/transfer/backup/backup.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/mail/account/account_name.h"
#include "core/mail/account/awaited_names.h"
#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/backup/account_copy.h"
#include "core/transfer/backup/addresses.h"
#include "core/transfer/backup/losses.h"
#include "core/transfer/backup/stamps.h"
#include "core/transfer/backup/upkeep.h"
#include "core/transfer/bookmarks.h"
#include "faults/faults.h"

namespace restante::transfer {
namespace {

constexpr int max_move_rounds = 16;
constexpr const char* unfinished_restore = "its restore has not finished; run that again";

class Backup : Pinned {
 public:
  Backup(mail::Context& context, RepositoryWriter& repository, const BackupOptions& options, Report& report)
      : context_(context), repository_(repository), options_(options), report_(report) {}

  Result<std::uint64_t> run(const std::vector<mail::User>& chosen) {
    const auto pass_over = [this](std::uint64_t number, const Error& cause) -> Result<void> {
      report_.notice(fmt::format("snapshot {}", number), cause.message);
      return {};
    };
    earlier_ = TRY(repository_.reader().newest_accounts({}, pass_over));
    snapshot_.taken = context_.now();
    for (const mail::User& user : chosen) {
      snapshot_.selection.insert(user.name);
      if (const auto entry = mail::Directory(context_).read_entry(user.name);
          entry && !entry->former_name.empty())
        find_earlier_under_any_name(user);
      TRY(add(user));
    }
    if (chosen.empty()) {
      const Result<void> walked =
          mail::Directory(context_).for_each_entry(std::bind_front(&Backup::take_entry, this));
      TRY(tolerate(Errc::corrupt, walked));
      report_.accept("the directory", walked);
      TRY(follow_renames());
      snapshot_.addresses = TRY(save_addresses(context_, repository_, report_));
      TRY(add({public_name, mail::public_account}));
      TRY(keep_vanished());
    }
    TRY(follow_moves());
    snapshot_.failures = report_.counts.failures;
    return repository_.commit(snapshot_);
  }

 private:
  Result<void> take_entry(const std::string& name, const mail::NameRecord& entry) {
    if (is_awaited(entry)) keep_earlier(name, unfinished_restore, false);
    if (entry.successor) renamed_.insert(entry.account);
    if (entry.state != mail::NameRecord::State::active || saved_.contains(entry.account)) return {};
    if (!entry.former_name.empty()) find_earlier_under_any_name(entry.as_user(name));
    return add(entry.as_user(name));
  }

  void find_earlier_under_any_name(const mail::User& user) {
    const auto id_in = [this](const Repository::Found& found) {
      return repository_.reader().read<AccountImage>(found.account.image).value_or(AccountImage()).id;
    };
    if (earlier_.contains(user.name) && id_in(earlier_.at(user.name)) == user.account) return;
    if (earlier_by_id_.empty()) {
      for (const auto& [name, found] : earlier_) {
        Repository::Found& newest = earlier_by_id_[id_in(found)];
        if (found.number >= newest.number) newest = found;
      }
    }
    if (earlier_by_id_.contains(user.account)) earlier_[user.name] = earlier_by_id_.at(user.account);
  }

  // The walk may have passed an account's new name before its rename, and reached the old one after it. Or it
  // has saved the account under a name that the aliases no longer know.
  Result<void> follow_renames() {
    mail::Directory directory(context_);
    TRY(tolerate(Errc::corrupt, directory.for_each_entry([this](const auto&, const mail::NameRecord& entry) {
      if (entry.successor || !entry.former_name.empty()) renamed_.insert(entry.account);
      return Result<void>();
    })));
    for (const mail::AccountId& id : renamed_) {
      const Result<mail::User> user = directory.find_by_account(id);
      TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, user)));
      if (user) TRY(save_as(*user));
    }
    return {};
  }

  Result<void> save_as(const mail::User& user) {
    const auto saved = saved_.find(user.account);
    if (snapshot_.accounts.contains(user.name)) {
      if (saved == saved_.end())
        report_.failure(user.name, "it is left out, or another account had this name");
      return {};
    }
    if (saved == saved_.end()) {
      find_earlier_under_any_name(user);
      return add(user);
    }
    snapshot_.accounts[user.name] = snapshot_.accounts.extract(saved->second.name).mapped();
    saved->second.name = user.name;
    return {};
  }

  // Mail that has left an account before it was saved may have reached one that was saved earlier.
  Result<void> follow_moves() {
    for (int round = 0; !outdated_.empty(); ++round) {
      for (const mail::AccountId& id : std::exchange(outdated_, {})) {
        const mail::User user = saved_.at(id);
        if (round == max_move_rounds) {
          report_.failure(user.name, "mail keeps moving between it and another account, and may be missing");
          continue;
        }
        faults::probe<"transfer.backup_follows_move">();
        earlier_[user.name].account = snapshot_.accounts.at(user.name);
        const Report::Counts counts = report_.counts;
        TRY(add(user));
        report_.counts.folders = counts.folders;
        report_.counts.unchanged = counts.unchanged;
      }
    }
    return {};
  }

  // A blob that cannot be read is that of mail which has just been sent, unless it is still listed.
  Result<void> copy_kept_mail(mail::Account& account, const std::string& name, const AccountImage& earlier,
                              std::map<mail::BlobId, KeptImage>& images) {
    std::map<mail::BlobId, const Stored*> saved;
    for (const KeptImage& it : earlier.kept) {
      if (!options_.is_full) saved[it.blob] = &it.bytes;
    }
    for (mail::ObjectOwner* object_owner : options_.object_owners) {
      for (const mail::ObjectOwner::KeptMail& kept : TRY(object_owner->kept_mail(account))) {
        if (const auto known = images.find(kept.blob.id); known != images.end()) {
          known->second.record = kept.record;
          continue;
        }
        const Result<Stored> bytes =
            saved.contains(kept.blob.id) ? *saved.at(kept.blob.id) : copy_blob(account.id(), kept.blob);
        TRY(tolerate(Errc::corrupt, bytes));
        if (bytes) images[kept.blob.id] = {kept.record, *bytes, kept.blob.id};
        if (!bytes && std::ranges::count(TRY(object_owner->kept_mail(account)), kept.blob,
                                         &mail::ObjectOwner::KeptMail::blob) > 0)
          report_.failure(name + " held mail", bytes.error().message);
      }
    }
    return {};
  }

  Result<Stored> copy_blob(const mail::AccountId& account, const mail::Blob& blob) {
    Stored stored;
    TRY(mail::bytes_of(context_.store(), account, blob)([&](std::string_view bytes) -> Result<void> {
      std::ranges::copy(TRY(repository_.add_mail(bytes)), std::back_inserter(stored));
      return {};
    }));
    return stored;
  }

  Result<AccountImage> earlier_image(const mail::User& user) {
    const auto found = earlier_.find(user.name);
    if (found == earlier_.end()) return AccountImage();
    Result<AccountImage> image = repository_.reader().read<AccountImage>(found->second.account.image);
    TRY(tolerate(Errc::corrupt, image));
    if (!image)
      report_.notice(user.name,
                     "it is copied anew, since an earlier snapshot is damaged: " + image.error().message);
    if (!image || image->id == user.account) return std::move(image).value_or(AccountImage());
    // Unless the earlier account was purged, the store has lost it.
    if (TRY(mail::Directory(context_).read_entry(user.name)).last_uid_validity != 0) return AccountImage();
    image->before_losses.try_emplace(found->second.number, found->second.account.image);
    return AccountImage{.before_losses = std::move(image->before_losses)};
  }

  // Returns the account's token. One that is damaged gets a new token when it is repaired.
  Result<std::uint64_t> look_for_losses(mail::Account& account, const std::string& name,
                                        AccountImage& image) {
    const Result<mail::AccountHeader> header = account.read_header();
    TRY(tolerate(Errc::corrupt, header));
    const std::uint64_t losses = header ? header->losses : image.losses;
    if (const auto found = earlier_.find(name); losses != image.losses && found != earlier_.end())
      image.before_losses.try_emplace(found->second.number, found->second.account.image);
    return losses;
  }

  // A loss during the copy counts against both the earlier snapshot and this one.
  Result<void> copy(mail::Account& account, const std::string& name, AccountImage& image) {
    // The public folders have the same id in a new store.
    if (name == public_name && !image.mailboxes.empty() && image.stamp != 0 &&
        has_stamp(account, image.stamp) == false)
      image.before_losses.try_emplace(earlier_.at(name).number, earlier_.at(name).account.image);
    image.losses = TRY(look_for_losses(account, name, image));
    // Mail moves both ways between mailboxes and submissions, so these are read before and after.
    std::map<mail::BlobId, KeptImage> kept;
    TRY(copy_kept_mail(account, name, image, kept));
    TRY(copy_account(account, name, repository_, image, options_.is_full && !saved_.contains(account.id()),
                     report_));
    const std::uint64_t losses = TRY(look_for_losses(account, name, image));
    image.before_losses = TRY(without_restored(account, losses, std::move(image.before_losses)));
    TRY(copy_kept_mail(account, name, image, kept));
    image.kept.clear();
    for (auto& [id, it] : kept) image.kept.push_back(std::move(it));
    return {};
  }

  Result<void> add(const mail::User& user) {
    AccountImage image = TRY(earlier_image(user));
    image.id = user.account;
    if (!user.password_hash.empty()) image.password_hash = user.password_hash;  // Else damage has taken it,
    if (!user.password_hash.empty() || user.login != mail::LoginSettings())
      image.login = user.login;  // and these.
    const mail::Departures departed_before = image.departures;
    mail::Account account(context_, user.account);
    const std::uint64_t copied_before = report_.counts.copied;
    const Result<Rebuild> rebuild = read_rebuild(account);
    TRY(tolerate(Errc::corrupt, rebuild));
    if (rebuild == Rebuild::begun) {
      keep_earlier(user.name, unfinished_restore, false);
      return {};
    }
    Result<void> copied = copy(account, user.name, image);
    TRY(repository_.health());
    if (failed_with(copied, Errc::no_account) && !TRY(exists(user))) return {};
    // The others would fare no better, each after its own wait.
    if (failed_with(copied, Errc::unavailable) || failed_with(copied, Errc::cancelled)) return copied;
    if (!copied) {
      keep_earlier(user.name, copied.error().message, true);
      return {};
    }
    saved_[user.account] = user;
    for (const auto& [target, token] : image.departures) {
      if (saved_.contains(target) &&
          (!departed_before.contains(target) || departed_before.at(target) != token))
        outdated_.insert(target);
    }
    Snapshot::Account& entry = snapshot_.accounts[user.name] = {};
    entry.image = TRY(repository_.add(codec::encode(image)));
    for (const MailboxImage& mailbox : image.mailboxes) entry.usage = entry.usage + mailbox.usage;
    report_.counts.unchanged +=
        entry.usage.messages - std::min(entry.usage.messages, report_.counts.copied - copied_before);
    return {};
  }

  // So that a prune does not take the last good copy of it.
  void keep_earlier(const std::string& name, const std::string& why, bool is_stale) {
    const auto found = earlier_.find(name);
    report_.failure(name, why + (found == earlier_.end() ? "" : "; it stays as the last snapshot has it"));
    if (found == earlier_.end()) return;
    Snapshot::Account& kept = snapshot_.accounts[name] = found->second.account;
    kept.is_stale = kept.is_stale || is_stale;
  }

  // A purge leaves the name's entry, and never takes the public folders.
  Result<void> keep_vanished() {
    for (const auto& [name, found] : earlier_) {
      if (snapshot_.accounts.contains(name)) continue;
      const Result<mail::NameRecord> entry =
          name == public_name ? mail::NameRecord() : mail::Directory(context_).read_entry(name);
      TRY(tolerate(Errc::corrupt, entry));
      // A restore may have claimed its name since the walk.
      const bool is_claimed = entry && entry->last_uid_validity == 0 && !saved_.contains(entry->account) &&
                              (entry->state == mail::NameRecord::State::creating ||
                               entry->state == mail::NameRecord::State::active);
      if (!entry || entry->revision == 0 || is_claimed)
        keep_earlier(name, "the store has lost it, or is another that needs a repository of its own", true);
    }
    return {};
  }

  Result<bool> exists(const mail::User& user) {
    if (user.account == mail::public_account) return false;
    const mail::NameRecord entry = TRY(mail::Directory(context_).read_entry(user.name));
    return entry.is_active_for(user.account);
  }

  mail::Context& context_;
  RepositoryWriter& repository_;
  const BackupOptions& options_;
  Report& report_;
  std::map<std::string, Repository::Found> earlier_;
  std::map<mail::AccountId, Repository::Found> earlier_by_id_;  // Only once it is needed.
  Snapshot snapshot_;
  std::set<mail::AccountId> renamed_;
  std::map<mail::AccountId, mail::User> saved_;  // In this run,
  std::set<mail::AccountId> outdated_;           // and those of them that have to be saved again.
};

}  // namespace

Result<std::uint64_t> back_up(mail::Context& context, const std::string& repository,
                              const BackupOptions& options, Report& report) {
  std::vector<mail::User> chosen;
  for (const std::string& name : options.accounts) {
    Result<mail::User> user =
        name == public_name ? mail::User{name, mail::public_account} : mail::Directory(context).find(name);
    if (!user) return fail(fmt::format("{:?}", name), user.error());
    chosen.push_back(*std::move(user));
  }
  const std::unique_ptr<RepositoryWriter> writer =
      TRY(RepositoryWriter::open(context.ports().disk, repository, true));
  return write_leaving_free(*writer, options.keep_free,
                            [&] { return Backup(context, *writer, options, report).run(chosen); });
}

Result<std::string> name_in_snapshot(std::string_view account) {
  return account == public_name ? public_name : mail::canonical_account_name(account);
}

}  // namespace restante::transfer
