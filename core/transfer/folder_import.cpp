#include "core/transfer/folder_import.h"

#include "core/mail/write/flag_change.h"
#include "core/transfer/byte_pairs.h"
#include "core/transfer/import_plan.h"
#include "core/transfer/removal.h"
#include "core/transfer/second_keys.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

using Mode = mail::FlagEdit::Mode;

constexpr std::size_t updates_at_once = 256;
constexpr std::size_t expunged_at_once = 2048;

mail::UidSet as_set(const std::set<mail::Uid>& rising) {
  mail::UidSet uids;
  for (const mail::Uid uid : rising) uids.append(uid);
  return uids;
}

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
  FolderImport(AccountHold& hold, Intake intake, Match match, std::uint32_t origin,
               const ImportOptions& options)
      : hold_(hold),
        intake_(std::move(intake)),
        match_(std::move(match)),
        report_(intake_.report),
        options_(options),
        journal_(hold.account(), intake_.mailbox.id),
        origin_(origin),
        kept_(match_.here - match_.others) {
    intake_.on_placed = [this](std::span<const Matched> placed) {
      std::set<mail::Uid> uids;
      for (const Matched& it : placed) {
        record(it);
        uids.insert(it.uid);
      }
      kept_ = kept_ | as_set(uids);
      return journal_.write();
    };
    intake_.on_new_uids = [this](std::uint64_t count) { new_uids_ += count; };
  }

  Result<void> run(std::uint64_t doubts_before, mail::Uid later_uids) {
    TRY(count_new_uids());
    const ImportPlan plan =
        TRY(plan_import(intake_.listing, match_, journal_, origin_, options_.brings_back));
    report_.counts.unchanged += plan.present;
    if (plan.removed_here > 0) {
      report_.notice(intake_.name,
                     counted(plan.removed_here, "imported message has", "imported messages have") +
                         " been removed here; --bring-back undoes that");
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
    kept_ = kept_ - mail::UidSet::keys_of(match_.renumbered);
    if (new_uids_ > 0) {
      report_.shortfall(intake_.name, counted(new_uids_, "message has a new UID", "messages have new UIDs") +
                                          ", since clients may know this mailbox otherwise");
    }
    const Spool<Departed> departed = TRY(follow_renumbered(plan.departed, later_uids));
    // What seems to have departed may be what could not be read under its new name.
    const bool is_sure = intake_.listing.is_complete && report_.doubts() == doubts_before;
    return handle_departed(departed, is_sure);
  }

 private:
  using Outdated = ImportPlan::Outdated;
  using Departed = ImportPlan::Departed;

  mail::Context& context() { return hold_.account().context(); }
  void record(const Matched& it) { journal_.set(it.listed.key, entry_for(it, origin_)); }

  // Of those that are here already. They are named in every run, as --verify names them.
  Result<void> count_new_uids() {
    if (match_.here.empty() || match_.shared.size() == match_.messages.size()) return {};
    const bool shares_uids = match_.header.uid_validity == intake_.listing.uid_validity;
    return match_.messages.for_each([&](const Matched& it) -> Result<void> {
      if (it.uid != 0 && it.listed.uid != 0 && (!shares_uids || it.uid != it.listed.uid)) ++new_uids_;
      return {};
    });
  }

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
    if (departed.empty()) return {};
    const std::string some = counted(departed.size(), "imported message seems", "imported messages seem") +
                             " to have left the source, but ";
    if (is_sure && options_.expunges) {
      bool holds = true;
      TRY(departed.in_windows(expunged_at_once, [&](std::span<const Departed> batch) -> Result<void> {
        holds = holds && TRY(remove(batch));
        return {};
      }));
      if (!holds)
        report_.failure(intake_.name, some + "mail has been moved or removed here meanwhile; run it again");
    } else if (is_sure) {
      report_.notice(intake_.name, counted(departed.size(), "imported message is", "imported messages are") +
                                       " no longer in the source; --expunge removes such mail here");
    } else if (options_.expunges) {
      report_.failure(intake_.name, some + "that could not be read whole, so all messages stay here");
    }
    return {};
  }

  // Returns whether the match still holds.
  Result<bool> remove(std::span<const Departed> batch) {
    std::map<mail::Uid, mail::BlobId> keys;
    for (const auto& [key, entry] : batch) keys.emplace(entry.uid, key);
    const auto removed = TRY(expunge_beside(context(), intake_.mailbox, mail::UidSet::keys_of(keys), kept_));
    if (!removed) return false;
    report_.counts.expunged += *removed;
    for (const auto& [uid, key] : keys) journal_.erase(key);
    TRY(journal_.write());
    return true;
  }

  AccountHold& hold_;
  Intake intake_;
  Match match_;
  Report& report_;
  const ImportOptions& options_;
  ImportJournal journal_;
  std::uint32_t origin_;
  mail::UidSet kept_;  // The messages here that stand for those of the source.
  std::uint64_t new_uids_ = 0;
};

}  // namespace

Result<void> import_folder(AccountHold& hold, Intake intake, FolderListing& listing, ImportedFolder& record,
                           const FolderImportOptions& options) {
  mail::Context& context = hold.account().context();
  const std::uint64_t doubts_before = intake.report.doubts();
  ImportJournal journal(hold.account(), intake.mailbox.id);
  for (;;) {
    intake.is_known = known_from(journal, listing, record.origin);
    Match match = TRY(match_for_intake(hold, intake));
    TRY(pair_by_second_keys(match, journal));
    const Unvouched unvouched = TRY(Unvouched::find(match, journal, record.origin));
    if (record.has_own_keys || !TRY(has_false_pair(context, intake, unvouched))) {
      if (TRY(learn_second_keys(context, intake, match, unvouched.unknown, journal)))
        TRY(pair_by_second_keys(match, journal));
      return FolderImport(hold, intake, std::move(match), record.origin, options.import)
          .run(doubts_before, options.later_uids);
    }
    record.has_own_keys = true;
    TRY(options.records.put(record));
    TRY(context.store().sync());
    TRY(take_own_keys(record, listing));
  }
}

}  // namespace restante::transfer
