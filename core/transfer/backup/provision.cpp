#include "core/transfer/backup/provision.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/mail/account/awaited_names.h"
#include "core/mail/account/directory.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"
#include "core/transfer/backup/addresses.h"
#include "core/transfer/backup/damaged_account.h"
#include "core/transfer/bookmarks.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

class Provision : Pinned {
 public:
  Provision(mail::Context& context, Repository& repository, const RestoreOptions& options,
            const std::map<std::string, Repository::Found>& accounts, Report& report)
      : context_(context),
        directory_(context),
        repository_(repository),
        options_(options),
        accounts_(accounts),
        report_(report) {}

  Result<std::set<std::string>> run(const Renames& renames) {
    const std::vector<std::string> names = TRY(announce());
    // Before the first account, which ends the deferral of all mail.
    if (options_.accounts.empty())
      TRY(restore_addresses(context_, repository_, options_.snapshot, renames, report_));
    std::set<std::string> provided;
    for (const std::string& name : names) {
      const Result<void> done = provide(name);
      if (failed_with(done, Errc::busy) ? report_.accept(name, done) : TRY(report_.isolate(name, done)))
        provided.insert(name);
    }
    return provided;
  }

 private:
  // Only whoever names an account takes its purge back.
  Result<bool> stays_purged(const std::string& name) {
    using State = mail::NameRecord::State;
    if (!options_.accounts.empty() || name == public_name) return false;
    const Result<mail::NameRecord> entry = directory_.read_entry(name);
    TRY(tolerate(Errc::corrupt, entry));
    if (!entry || entry->revision == 0 || (entry->state != State::purged && entry->state != State::purging))
      return false;
    if (repository_.image_of(accounts_.at(name)).value_or(AccountImage()).id == entry->account) {
      report_.notice(name, "it has been purged since the snapshot, and is left out; --user brings it back");
    } else {
      report_.failure(name,
                      "an account of this name has been purged here, so it is left out; --user restores it");
    }
    return true;
  }

  // An empty store defers all mail, but only until it has its first account.
  Result<void> await_the_others() {
    const Result<void> walked =
        directory_.for_each_entry([](const auto&, const mail::NameRecord& entry) -> Result<void> {
          return is_awaited(entry) ? Result<void>() : fail(Errc::exists);
        });
    if (!walked) return tolerate(Errc::exists, tolerate(Errc::corrupt, walked));
    TRY(restore_addresses(context_, repository_, std::nullopt, {}, report_));
    std::uint64_t others = 0;
    for (const auto& [name, found] :
         TRY(repository_.newest_accounts({}, [](auto, const auto&) { return Result<void>(); }))) {
      if (name == public_name || accounts_.contains(name)) continue;
      TRY(tolerate(Errc::busy, await_name(context_, name)));
      ++others;
    }
    if (others > 0)
      report_.notice("the store", "it defers the mail of " + counted(others, "other account") +
                                      " until a restore has brought that back");
    return {};
  }

  // From here on, no mail bounces for an account that is still to come. Returns the names to provide. The
  // bare ones are last, since they take the mail of a domain for as long as that has no account.
  Result<std::vector<std::string>> announce() {
    for (const auto& [name, found] : accounts_) {
      if (options_.mailbox) TRY(check_choice(name));
    }
    if (!options_.accounts.empty()) TRY(await_the_others());
    std::vector<std::string> names;
    for (const auto& [name, found] : accounts_) {
      if (TRY(stays_purged(name))) continue;
      // provide() meets those two again, and reports them.
      if (name != public_name) TRY(tolerate(Errc::corrupt, tolerate(Errc::busy, await_name(context_, name))));
      names.push_back(name);
    }
    std::ranges::stable_partition(names, [](const std::string& it) { return it.contains('@'); });
    return names;
  }

  Result<void> provide(const std::string& name) {
    const AccountImage image = TRY(repository_.image_of(accounts_.at(name)));
    if (name == public_name) {
      TRY(tolerate(Errc::corrupt, open_public_account(context_)));
      TRY(mend(mail::public_account, "~public"));
      // Their id is the same in every store, so only their log tells new ones from emptied ones.
      const bool is_new = TRY(mail::Account(context_, mail::public_account).read_header()).log_next == 1;
      return is_new ? begin_rebuild(mail::public_account) : Result<void>();
    }
    if (TRY(directory_.read_entry(name)).state != mail::NameRecord::State::active) {
      const auto prepare = std::bind_front(&Provision::begin_rebuild, this);
      TRY(tolerate(Errc::exists, directory_.add(name, image.password_hash, prepare, image.login)));
    }
    const mail::NameRecord entry = TRY(directory_.read_entry(name));
    TRY(mend(entry.account, name));
    // Another account of this name does not get it.
    if (entry.password_hash.empty() && (entry.account == image.id || !options_.accounts.empty())) {
      TRY(directory_.amend(name, [&](mail::NameRecord& lost) -> Result<void> {
        lost.password_hash = image.password_hash;
        if (lost.login == mail::LoginSettings()) lost.login = image.login;
        return {};
      }));
    }
    if (entry.account == image.id) return {};
    if (entry.last_uid_validity != 0 && entry.password_hash != image.password_hash &&
        options_.accounts.empty())
      return fail(Errc::no_account,
                  "it has been purged, and its name given out again; --user restores into that");
    return begin_rebuild(entry.account);
  }

  Result<void> mend(const mail::AccountId& id, const std::string& name) {
    mail::Account account(context_, id);
    return mend_account(account, name, options_.object_owners, report_);
  }

  // Until that has finished, a backup will not take the half for the whole.
  Result<void> begin_rebuild(const mail::AccountId& id) const {
    mail::Account account(context_, id);
    if (options_.mailbox || TRY(account.read_header()).used.messages > 0) return {};
    return note_rebuild(account, Rebuild::begun);
  }

  Result<void> check_choice(const std::string& name) {
    const AccountImage image = TRY(repository_.image_of(accounts_.at(name)));
    const auto mailbox = std::ranges::find(image.mailboxes, mail::with_canonical_inbox(*options_.mailbox),
                                           &MailboxImage::name);
    if (mailbox == image.mailboxes.end())
      return fail(Errc::not_found,
                  fmt::format("in that snapshot {} has no mailbox {:?}", name, *options_.mailbox));
    if (options_.uids && ((mailbox->uids | mailbox->lost) & *options_.uids).empty())
      return fail(Errc::not_found, "in that snapshot the mailbox has no such message");
    return {};
  }

  mail::Context& context_;
  mail::Directory directory_;
  Repository& repository_;
  const RestoreOptions& options_;
  const std::map<std::string, Repository::Found>& accounts_;
  Report& report_;
};

}  // namespace

Result<std::set<std::string>> provide_accounts(mail::Context& context, Repository& repository,
                                               const RestoreOptions& options,
                                               const std::map<std::string, Repository::Found>& accounts,
                                               const Renames& renames, Report& report) {
  return Provision(context, repository, options, accounts, report).run(renames);
}

}  // namespace restante::transfer
