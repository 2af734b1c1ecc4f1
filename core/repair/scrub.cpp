#include "core/repair/scrub.h"

#include "core/mail/account/awaited_names.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/recovery.h"
#include "core/repair/grants.h"
#include "core/repair/inventory.h"
#include "core/repair/names.h"
#include "core/repair/purge.h"
#include "core/repair/recount.h"
#include "core/repair/references.h"
#include "core/repair/salvage/orphans.h"
#include "core/repair/salvage/structure.h"
#include "faults/faults.h"

namespace restante::repair {
namespace {

using mail::MailboxEntry;

constexpr Duration longest_skip = 24h * 7;

class Scrub : Pinned {
 public:
  Scrub(mail::Context& context, const mail::User& user, const ScrubOptions& options, Report& report)
      : context_(context),
        account_(context, user.account),
        name_(user.name),
        options_(options),
        report_(report, [this] { return is_open(); }) {}

  bool is_postponed() const { return is_postponed_; }

  Result<void> run(const BlobListing* listing) {
    const Result<mail::AccountHeader> header = account_.read_header();
    if (header && header->closed) return {};
    if (header && header->name != name_ && !TRY(check_second_name(account_, name_, *header, report_)))
      return {};
    if (header && options_.skip_idle && is_idle(*header)) {
      if (options_.on_idle) options_.on_idle();
      return {};
    }

    // In this order: releasing is safe only with sound holders, and each repair can leave work for the next.
    if (!TRY(check_structure(account_, name_, options_.object_owners, report_))) return {};
    const bool may_have_orphans = TRY(account_.read_header()).may_have_orphans();
    is_postponed_ = may_have_orphans && report_.repairs() && listing == nullptr;
    if (is_postponed_) return {};
    report_.add_failure(name_, check_history(account_, name_, report_));
    report_.add_failure(name_, check_object_owners());
    const Result<void> references = check_references(account_, name_, options_.object_owners, report_);
    report_.add_failure(name_, references);
    if (references || !report_.repairs()) {
      report_.add_failure(name_, check_unfinished_mailboxes());
      report_.add_failure(name_, check_intents());
      report_.add_failure(name_, check_removals());
      if (may_have_orphans) report_.add_failure(name_, check_orphans(listing));
    }
    report_.add_failure(name_, tolerate(Errc::corrupt, reconcile_grants(account_, name_, report_, false)));
    report_.add_failure(name_, recount(account_, name_, report_));
    report_.add_failure(name_, check_blobs(account_, name_, options_.expunges_damaged, report_));

    report_.add_failure(name_, tidy());
    if (!header || !report_.repairs() || report_.found() > 0 || is_work_left_) return {};
    const FreeingSpace freeing;  // A scrub is how a full store gets rid of what crashes have left.
    return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
      if (edit.header.closed) return {};
      edit.header.scrubbed = context_.now();
      edit.header.scrubbed_at_log = header->log_next;
      return {};
    });
  }

 private:
  // What a purge has removed since the scrub began is not missing, and must not be made anew.
  Result<bool> is_open() {
    const Result<mail::AccountHeader> header = account_.read_header();
    TRY(tolerate(Errc::corrupt, tolerate(Errc::no_account, header)));
    return !header || !header->closed;
  }

  bool is_idle(const mail::AccountHeader& header) const {
    return header.scrubbed_at_log == header.log_next && header.intents == 0 && !header.may_have_orphans() &&
           !context_.is_older(header.scrubbed, longest_skip);
  }

  bool is_abandoned(WallTime since) {
    const bool abandoned = context_.is_older(since, options_.grace);
    is_work_left_ = is_work_left_ || !abandoned;
    return abandoned;
  }

  Result<void> check_unfinished_mailboxes() {
    for (const MailboxEntry& entry : TRY(account_.list<MailboxEntry>(mail::account_key::mailboxes))) {
      if (entry.state == MailboxEntry::State::active || !is_abandoned(entry.since)) continue;
      faults::probe<"repair.unfinished_mailbox">();
      const bool is_new = entry.state == MailboxEntry::State::creating;
      report_.add(
          {name_, is_new ? "unfinished_creation" : "unfinished_deletion", "of the mailbox " + entry.name},
          [&] { return resolve_mailbox(account_, entry.id); });
    }
    return {};
  }

  Result<void> check_intents() {
    for (const mail::Intent& intent : TRY(account_.list<mail::Intent>(mail::account_key::intents))) {
      if (!is_abandoned(intent.renewed)) continue;
      report_.add(
          {name_, intent.moves_from ? "unfinished_move" : "unfinished_change", "intent " + intent.id.hex()},
          [&] { return resolve_intent(account_, intent.id); });
    }
    return {};
  }

  Result<void> check_removals() {
    for (const MailboxEntry& entry : TRY(list_mailboxes(account_))) {
      mail::Mailbox mailbox(context_, {account_.id(), entry.id});
      const Result<mail::MailboxView> view = mail::MailboxView::open_remains(context_, mailbox.ref());
      TRY(tolerate(Errc::not_found, view));
      if (!view || view->removals().empty() || !is_abandoned(view->removals().front().time)) continue;
      faults::probe<"repair.unfinished_expunge">();
      report_.add({name_, "unfinished_expunge", "in " + entry.name}, [&]() -> Result<void> {
        TRY(mailbox.fold());
        if (TRY(mailbox.read_header()).released < view->header().removals)
          return fail(Errc::busy, "it was interrupted");
        return {};
      });
    }
    return {};
  }

  Result<void> check_orphans(const BlobListing* listing) {
    if (listing != nullptr) {
      TRY(file_orphans(account_, name_, *listing, options_.object_owners, report_));
      // Holders of what could not be filed have been spared until now.
      return check_references(account_, name_, options_.object_owners, report_);
    }
    report_.add({name_, "orphaned_mail", "lost records may have left mail that nothing names"});
    return {};
  }

  Result<void> check_object_owners() {
    for (mail::ObjectOwner* object_owner : options_.object_owners) {
      const Result<void> checked = object_owner->check(account_);
      TRY(tolerate(Errc::corrupt, checked));
      if (!checked)
        report_.add({name_, object_owner->kind_of_damage(), checked.error().message},
                    [&] { return object_owner->mend(account_); });
    }
    return {};
  }

  // What others' deletions leave here in the normal course, and so is no finding.
  Result<void> tidy() {
    if (!report_.repairs()) return {};
    for (const mail::AccountId& owner : TRY(list_sharers(account_))) {
      const Result<mail::AccountHeader> header = mail::Account(context_, owner).read_header();
      TRY(tolerate(Errc::corrupt, header));  // Its own scrub tells of that.
      if (header && header->closed) TRY(drop_sharer(account_, owner));
    }
    mail::Account folders(context_, mail::public_account);
    for (const mail::MailboxId& folder : TRY(list_marked_folders(account_))) {
      const Result<bool> is_active = folders.is_active(folder);
      TRY(tolerate(Errc::corrupt, is_active));
      if (is_active == false) TRY(drop_seen_marks(account_, folder));
    }
    TRY(tidy_area(account_));
    for (mail::ObjectOwner* object_owner : options_.object_owners) TRY(object_owner->tidy(account_));
    return {};
  }

  mail::Context& context_;
  mail::Account account_;
  const std::string& name_;
  const ScrubOptions& options_;
  Report report_;
  bool is_work_left_ = false;
  bool is_postponed_ = false;
};

Result<void> check_has_password(const mail::User& user, const ScrubOptions& options, Report& report) {
  if (!user.password_hash.empty() || user.account == mail::public_account) return {};
  if (!options.has_other_source || !TRY(options.has_other_source(user.name)))
    report.add({user.name, "lost_password", "nobody can log in until a restore or `user passwd`"});
  return {};
}

void scrub_one(mail::Context& context, const mail::User& user, const ScrubOptions& options, Report& report,
               std::vector<mail::User>& postponed) {
  if (options.on_account) options.on_account(user.name);
  report.add_failure(user.name, check_has_password(user, options, report));
  Scrub scrub(context, user, options, report);
  report.add_failure(user.name, tolerate(Errc::no_account, scrub.run(nullptr)));
  if (scrub.is_postponed()) postponed.push_back(user);
}

}  // namespace

Result<void> scrub_postponed(mail::Context& context, std::span<const mail::User> postponed,
                             const ScrubOptions& options, Report& report) {
  return for_each_blob_listing(
      context, postponed, [&](const mail::User& user, const Result<BlobListing>& listing) {
        const Result<void> done =
            listing ? Scrub(context, user, options, report).run(&*listing) : without_value(listing);
        report.add_failure(user.name, tolerate(Errc::no_account, done));
        return sleep_for(0s);
      });
}

Result<void> scrub_user(mail::Context& context, const mail::User& user, const ScrubOptions& options,
                        Report& report) {
  std::vector<mail::User> postponed;
  scrub_one(context, user, options, report, postponed);
  TRY(scrub_postponed(context, postponed, options, report));
  return context.store().sync();
}

void scrub_entry(mail::Context& context, const std::string& name, const mail::NameRecord& entry,
                 const ScrubOptions& options, Report& report, std::vector<mail::User>& postponed) {
  using State = mail::NameRecord::State;
  if (entry.state == State::active) {
    const Result<bool> is_its_name = check_rename(context, name, entry, options.grace, report);
    report.add_failure(name, without_value(is_its_name));
    if (is_its_name != false) scrub_one(context, entry.as_user(name), options, report, postponed);
  } else if (is_awaited(entry)) {
    if (context.is_older(entry.since, options.grace))
      report.add({name, "awaited_account", "its mail is deferred until a restore has brought it back"});
  } else if (entry.state != State::purged && context.is_older(entry.since, options.grace)) {
    faults::probe<"repair.unfinished_account">();
    report.add(
        {name, entry.state == State::creating ? "unfinished_creation" : "unfinished_purge", "of the account"},
        [&] { return purge_entry(context, options.object_owners, name, entry); });
  }
}

Result<void> scrub_all(mail::Context& context, const ScrubOptions& options, Report& report) {
  std::vector<mail::User> postponed;
  const Result<void> walked =
      mail::Directory(context).for_each_entry([&](const std::string& name, const mail::NameRecord& entry) {
        scrub_entry(context, name, entry, options, report, postponed);
        return sleep_for(0s);
      });
  TRY(tolerate(Errc::corrupt, walked));
  report.add_failure("", walked);
  report.add_failure("", check_lost_addresses(context, options.expunges_damaged, report));
  TRY(scrub_postponed(context, postponed, options, report));
  return scrub_user(context, {"~public", mail::public_account}, options, report);
}

}  // namespace restante::repair
