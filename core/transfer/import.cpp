#include "core/transfer/import.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/flag_change.h"
#include "core/transfer/bookmarks.h"
#include "core/transfer/folders.h"
#include "core/transfer/import_plan.h"
#include "core/transfer/intake.h"
#include "core/transfer/second_keys.h"

namespace restante::transfer {
namespace {

using Mode = mail::FlagEdit::Mode;

constexpr std::size_t updates_at_once = 256;
constexpr std::size_t expunged_at_once = 2048;

Result<mail::Flags> without(const mail::Flags& flags, const mail::Flags& others) {
  return mail::FlagEdit{.mode = Mode::remove, .flags = others}.applied_to(flags);
}

//   After      Durable                     A reader sees  The next run
//   1 batch    messages, with their keys   the messages   finds them by key, and takes the source's flags
//   2 journal   and what the source had     the same       brings only what the source has changed since
//
// A batch that is cut short is an ordinary intent, which a scrub or a later writer resolves. Only a message
// that the journal names by its UID here is ever expunged, so a journal that lags errs by keeping mail.
class FolderImport : Pinned {
 public:
  FolderImport(AccountHold& hold, Intake intake, Match match, const Folder& folder,
               const ImportOptions& options)
      : hold_(hold),
        intake_(std::move(intake)),
        match_(std::move(match)),
        report_(intake_.report),
        options_(options),
        journal_(hold.account(), intake_.mailbox.id),
        origin_(codec::crc32c(folder.place)) {
    intake_.on_placed = [this](std::span<const Matched> placed) {
      for (const Matched& it : placed) record(it);
      return journal_.write();
    };
  }

  // From `later_uids` on, another import may have brought messages that the source got after our listing.
  Result<void> run(std::uint64_t failures_before, mail::Uid later_uids) {
    TRY(pair_by_second_keys(match_, journal_));
    const ImportPlan plan =
        TRY(plan_import(intake_.listing, match_, journal_, origin_, options_.brings_back));
    report_.counts.unchanged += plan.present;
    if (plan.removed_here > 0) {
      report_.notice(intake_.name, fmt::format("{} messages have been removed here since their import; "
                                               "--bring-back copies them again",
                                               plan.removed_here));
    }
    TRY(plan.displaced.in_windows(updates_at_once, [this](std::span<const Departed> window) {
      for (const auto& [key, entry] : window) journal_.set(key, entry);
      return journal_.write();
    }));
    TRY(plan.outdated.in_windows(updates_at_once, std::bind_front(&FolderImport::update, this)));
    TRY(plan.superseded.in_windows(updates_at_once, [this](std::span<const mail::BlobId> window) {
      for (const mail::BlobId& key : window) journal_.erase(key);
      return journal_.write();
    }));
    TRY(take_in(hold_, intake_, match_, plan.wanted));
    const Spool<Departed> departed = TRY(follow_renumbered(plan.departed, later_uids));
    // What seems to have departed may be what could not be read under its new name.
    const bool is_sure = intake_.listing.is_complete && report_.counts.failures == failures_before;
    return handle_departed(departed, is_sure);
  }

 private:
  using Outdated = ImportPlan::Outdated;
  using Departed = ImportPlan::Departed;

  mail::Context& context() { return hold_.account().context(); }
  void record(const Matched& it) { journal_.set(it.listed.key, entry_for(it, origin_)); }

  // Only what the source has changed, so that what the user has changed here stays.
  static Result<void> add_requests(const Outdated& it, std::vector<mail::FlagRequest>& requests) {
    const mail::UidSet uid{it.message.uid};
    const mail::Flags& now = it.message.listed.flags;
    if (it.flags_before.empty())
      requests.push_back({.uids = uid, .edit = {.mode = Mode::replace, .flags = now}});
    for (const mail::Flags& before : it.flags_before) {
      if (before == now) continue;
      const mail::Flags cleared = TRY(without(before, now));
      const mail::Flags set = TRY(without(now, before));
      requests.push_back({.uids = uid, .edit = {.mode = Mode::remove, .flags = cleared}});
      requests.push_back({.uids = uid, .edit = {.mode = Mode::add, .flags = set}});
    }
    return {};
  }

  Result<void> update(std::span<const Outdated> batch) {
    std::vector<mail::FlagRequest> requests;
    for (const Outdated& it : batch) TRY(add_requests(it, requests));
    if (!requests.empty()) {
      const mail::FlagChange change = TRY(change_flags(context(), intake_.mailbox, requests));
      std::set<mail::Uid> changed;
      for (const mail::FlagChange::Answer& answer : change.answers) {
        for (const auto& [uid, message] : answer.messages) {
          if (message.modseq == change.modseq) changed.insert(uid);
        }
      }
      report_.counts.reflagged += changed.size();
      report_.counts.unchanged -= changed.size();
    }
    for (const Outdated& it : batch) record(it.message);
    return journal_.write();
  }

  // Returns them under the UIDs that they have now. The journal gets those too, for a later run.
  Result<Spool<Departed>> follow_renumbered(const Spool<Departed>& departed, mail::Uid later_uids) {
    Spool<Departed> followed(departed.scratch());
    TRY(departed.for_each([&](Departed& it) {
      auto& [key, entry] = it;
      const bool may_be_a_rivals = entry.uid >= later_uids;
      if (const auto moved = match_.renumbered.find(entry.uid); moved != match_.renumbered.end()) {
        entry.uid = moved->second;
        journal_.set(key, entry);
      }
      return may_be_a_rivals ? Result<void>() : followed.push(std::move(it));
    }));
    TRY(journal_.write());
    return followed;
  }

  Result<void> handle_departed(const Spool<Departed>& departed, bool is_sure) {
    if (is_sure && options_.expunges)
      return departed.in_windows(expunged_at_once, std::bind_front(&FolderImport::remove, this));
    if (departed.empty()) return {};
    if (is_sure) {
      report_.notice(intake_.name, fmt::format("{} imported messages are no longer in the source; "
                                               "--expunge removes them here",
                                               departed.size()));
    } else if (options_.expunges) {
      report_.failure(intake_.name, fmt::format("{} messages that seem to have left the source stay here, "
                                                "since it could not be read whole",
                                                departed.size()));
    }
    return {};
  }

  Result<void> remove(std::span<const Departed> batch) {
    std::map<mail::Uid, mail::BlobId> keys;
    for (const auto& [key, entry] : batch) keys.emplace(entry.uid, key);
    const mail::UidSet uids = mail::UidSet::keys_of(keys);
    report_.counts.expunged += TRY(expunge(context(), intake_.mailbox, uids, mail::Expunge::all)).size();
    for (const auto& [uid, key] : keys) journal_.erase(key);
    return journal_.write();
  }

  AccountHold& hold_;
  Intake intake_;
  Match match_;
  Report& report_;
  const ImportOptions& options_;
  ImportJournal journal_;
  std::uint32_t origin_;
};

Result<NamedMailbox> provide_destination(mail::Account& account, const Folder& folder) {
  Result<NamedMailbox> found = find_destination(account, folder);
  TRY(tolerate(Errc::not_found, found));
  const mail::MailboxRef ref =
      found ? found->ref : TRY(create_mailbox(account, folder.name, {.uses = folder.uses}));
  TRY(note_destination(account, folder, ref.id));
  return NamedMailbox{ref, found ? found->name : folder.name};
}

Result<std::map<mail::MailboxId, mail::Uid>> read_next_uids(mail::Account& account) {
  std::map<mail::MailboxId, mail::Uid> next_uids;
  for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    const auto header = mail::Mailbox(account.context(), {account.id(), entry.id}).read_header();
    if (failed_with(header, Errc::not_found) || failed_with(header, Errc::corrupt)) continue;
    next_uids[entry.id] = TRY(header).uid_next;
  }
  return next_uids;
}

Result<void> subscribe(mail::Account& account, const std::vector<std::string>& names, Report& report) {
  const std::vector<std::string> subscribed = TRY(list_subscriptions(account));
  for (const std::string& given : names) {
    const std::string name = usable_name(given);
    if (std::ranges::binary_search(subscribed, name)) continue;
    if (report.accept("the subscription " + name, mail::check_mailbox_name(name)))
      TRY(set_subscribed(account, name, true));
  }
  return {};
}

}  // namespace

Result<void> import_mail(mail::Account& account, Source& source, const ImportOptions& options,
                         Report& report) {
  std::map<mail::MailboxId, mail::Uid> next_uids;  // Before anything of the source has been read.
  if (options.expunges) next_uids = TRY(read_next_uids(account));
  const Contents contents = TRY(source.contents());
  return AccountHold::with(account, [&](AccountHold& hold) -> Result<void> {
    const auto import_folder = [&](const Folder& folder, const FolderListing& listing) -> Result<void> {
      const NamedMailbox mailbox = TRY(provide_destination(account, folder));
      const Intake intake{source,      listing, mailbox.name, mailbox.name,
                          mailbox.ref, report,  true,         options.max_message_bytes};
      const std::uint64_t failures_before = report.counts.failures;
      Match match = TRY(match_for_intake(hold, intake));
      const mail::Uid later_uids = options.expunges ? next_uids[mailbox.ref.id] : UINT32_MAX;
      return FolderImport(hold, intake, std::move(match), folder, options).run(failures_before, later_uids);
    };
    TRY(for_each_folder(source, contents, report, import_folder));
    TRY(subscribe(account, contents.subscriptions, report));
    return account.context().store().sync();
  });
}

}  // namespace restante::transfer
