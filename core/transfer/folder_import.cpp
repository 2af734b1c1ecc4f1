#include "core/transfer/folder_import.h"

#include "core/mail/write/flag_change.h"
#include "core/transfer/byte_pairs.h"
#include "core/transfer/import_plan.h"
#include "core/transfer/removal.h"
#include "core/transfer/second_keys.h"
#include "core/transfer/twins.h"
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
  FolderImport(AccountHold& hold, Intake intake, Match match, ImportJournal& journal,
               const ImportedFolder& folder, const ImportOptions& options)
      : hold_(hold),
        intake_(std::move(intake)),
        match_(std::move(match)),
        report_(intake_.report),
        options_(options),
        journal_(journal),
        origin_(folder.origin),
        has_new_uids_(folder.has_new_uids),
        generation_(match_.header.generation),
        kept_(match_.here - match_.others) {
    intake_.on_placed = [this](std::span<const Matched> placed) -> Result<void> {
      std::set<mail::Uid> uids;
      for (const Matched& it : placed) uids.insert(it.uid);
      kept_ = kept_ | as_set(uids);
      // Until some are renumbered, all are new and carry their keys.
      const CarriedIds carried = match_.renumbered.empty() ? CarriedIds() : TRY(read_carried_ids(placed));
      for (const Matched& it : placed) record(it, carried);
      return journal_.write();
    };
    intake_.ignores_quota = options.ignores_quota;
    intake_.on_new_uids = [this](std::uint64_t count) { new_uids_ += count; };
  }

  Result<void> run(std::uint64_t doubts_before, mail::Uid later_uids) {
    TRY(count_new_uids());
    const ImportPlan plan =
        TRY(plan_import(intake_.listing, match_, journal_, origin_, options_.brings_back));
    report_.counts.unchanged += plan.present;
    tell_of_removed(plan);
    TRY(plan.first.in_windows(updates_at_once, [this](std::span<const Departed> window) {
      for (const auto& [key, entry] : window) journal_.set(key, entry);
      return journal_.write();
    }));
    if (!plan.first.empty()) TRY(context().store().sync());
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
  using CarriedIds = std::map<mail::Uid, mail::BlobId>;  // See ImportJournal::Entry::carried.

  mail::Context& context() { return hold_.account().context(); }

  void record(const Matched& it, const CarriedIds& carried, std::span<const mail::Flags> flags_before = {}) {
    ImportJournal::Entry entry = entry_for(it, origin_, flags_before);
    if (carried.contains(it.uid)) entry.carried = carried.at(it.uid);
    journal_.set(it.listed.key, std::move(entry));
  }

  Result<CarriedIds> read_carried_ids(std::span<const Matched> messages) {
    mail::MailboxView view = TRY(mail::MailboxView::open(context(), intake_.mailbox));
    const auto [entries, indexes] = TRY(read_counterparts(view, messages));
    CarriedIds carried;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].lasting_id() != messages[indexes[i]].listed.key)
        carried[entries[i].uid] = entries[i].lasting_id();
    }
    return carried;
  }

  void tell_of_removed(const ImportPlan& plan) {
    const auto removed = [](std::uint64_t count) {
      return counted(count, "imported message has", "imported messages have") + " been removed here";
    };
    if (plan.removed_here > 0)
      report_.notice(intake_.name, removed(plan.removed_here) + "; --bring-back undoes that");
    if (has_new_uids_ && plan.untraced > 0 && !plan.wanted.empty() && !options_.brings_back) {
      report_.shortfall(intake_.name,
                        removed(plan.untraced) +
                            " and may come back, since the folder has a new UIDVALIDITY at the source");
    }
  }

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

  //   After      Durable                               The next run
  //   1 journal  the source's flags, old and new       brings what differs from either
  //   2 flags    and the message's                     the same
  //   3 journal  and the source's new flags alone      brings what differs from those
  //
  // Without step 1, a change that the source takes back after step 2 would look like none.
  Result<void> update(std::span<const Outdated> batch) {
    std::vector<mail::FlagRequest> requests;
    std::vector<Matched> messages;
    for (const Outdated& it : batch) {
      TRY(add_requests(it, requests));
      messages.push_back(it.message);
    }
    const CarriedIds carried = TRY(read_carried_ids(messages));
    if (!requests.empty()) {
      for (const Outdated& it : batch) {
        if (!it.flags_before.empty()) record(it.message, carried, it.flags_before);
      }
      TRY(journal_.write());
      TRY(reflag(requests));
    }
    for (const Matched& it : messages) record(it, carried);
    return journal_.write();
  }

  Result<void> reflag(std::span<const mail::FlagRequest> requests) {
    const mail::FlagChange change = TRY(change_flags(context(), intake_.mailbox, requests));
    std::set<mail::Uid> changed;
    for (const mail::FlagChange::Answer& answer : change.answers) {
      for (const auto& [uid, message] : answer.messages) {
        if (message.modseq == change.modseq) changed.insert(uid);
      }
    }
    report_.counts.reflagged += changed.size();
    report_.counts.unchanged -= changed.size();
    return {};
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
                                       " no longer in the source; " + options_.expunge_flag +
                                       " removes such mail here");
    } else if (options_.expunges) {
      report_.failure(intake_.name, some + "that could not be read whole, so all messages stay here");
    }
    return {};
  }

  // Returns whether the match still holds.
  Result<bool> remove(std::span<const Departed> batch) {
    std::map<mail::Uid, mail::BlobId> keys;
    for (const auto& [key, entry] : batch) keys.emplace(entry.uid, key);
    TRY(pass_flags_to_twins(context(), intake_, batch, kept_));
    const auto removed =
        TRY(expunge_beside(context(), intake_.mailbox, generation_, mail::UidSet::keys_of(keys), kept_));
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
  ImportJournal& journal_;
  std::uint32_t origin_;
  bool has_new_uids_;  // At the source.
  std::uint64_t generation_;
  mail::UidSet kept_;  // The messages here that stand for those of the source.
  std::uint64_t new_uids_ = 0;
};

}  // namespace

Result<void> import_folder(AccountHold& hold, Intake intake, FolderListing& listing, ImportedFolder& record,
                           const FolderImportOptions& options) {
  mail::Context& context = hold.account().context();
  const std::uint64_t doubts_before = intake.report.doubts();
  ImportJournal journal(hold.account(), intake.mailbox.id);
  const std::uint64_t generation = TRY(journal.check_uids());
  for (;;) {
    intake.is_known = known_from(journal, listing, record.origin);
    Match match = TRY(match_for_intake(hold, intake));
    if (match.header.generation != generation) return rebuilt_meanwhile();
    TRY(pair_by_second_keys(match, journal));
    const Unvouched unvouched = TRY(Unvouched::find(match, journal, record.origin));
    if (record.has_own_keys || !TRY(has_false_pair(context, intake, unvouched))) {
      if (TRY(learn_second_keys(context, intake, match, unvouched.unknown, journal)))
        TRY(pair_by_second_keys(match, journal));
      return FolderImport(hold, intake, std::move(match), journal, record, options.import)
          .run(doubts_before, options.later_uids);
    }
    record.has_own_keys = true;
    TRY(options.records.put(record));
    TRY(context.store().sync());
    TRY(take_own_keys(record, listing));
  }
}

}  // namespace restante::transfer
