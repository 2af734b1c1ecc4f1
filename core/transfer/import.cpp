#include "core/transfer/import.h"

#include <fmt/core.h>

#include "core/mail/expunge.h"
#include "core/mail/flag_change.h"
#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/transfer/bookmarks.h"
#include "core/transfer/folders.h"
#include "core/transfer/intake.h"
#include "core/transfer/ledger.h"

namespace restante::transfer {
namespace {

using Mode = mail::FlagEdit::Mode;

constexpr std::size_t updates_at_once = 256;

Result<mail::Flags> without(const mail::Flags& flags, const mail::Flags& others) {
  return mail::FlagEdit{.mode = Mode::remove, .flags = others}.applied_to(flags);
}

//   After      Durable                     A reader sees  The next run
//   1 batch    messages, with their keys   the messages   finds them by key, and takes the source's flags
//   2 ledger   and what the source had     the same       brings only what the source has changed since
//
// A batch that is cut short is an ordinary intent, which a scrub or a later writer resolves.
class FolderImport : Pinned {
 public:
  FolderImport(AccountHold& hold, Intake intake, const Folder& folder, const ImportOptions& options)
      : hold_(hold),
        intake_(std::move(intake)),
        listed_(intake_.listing.messages),
        report_(intake_.report),
        options_(options),
        ledger_(hold.account(), intake_.mailbox.id),
        origin_(codec::crc32c(folder.place)),
        is_in_ledger_(listed_.size()) {
    intake_.on_placed = [this](std::span<const std::size_t> indexes) { return record(indexes); };
  }

  Result<void> run() {
    const std::uint64_t failures_before = report_.counts.failures;
    match_ = TRY(match_for_intake(hold_, intake_));
    TRY(consult_ledger());
    std::vector<std::size_t> wanted;
    wanted.reserve(static_cast<std::size_t>(std::ranges::count(match_.uids, 0)));
    std::size_t removed_here = 0;
    for (std::size_t index = 0; index < listed_.size(); ++index) {
      if (match_.uids[index] != 0) {
        if (!is_in_ledger_[index]) outdated_.push_back({index, flags_from_elsewhere(index)});
        ++report_.counts.unchanged;
      } else if (is_in_ledger_[index] && !options_.brings_back) {
        ++removed_here;
      } else {
        wanted.push_back(index);
      }
    }
    if (removed_here > 0) {
      report_.notice(intake_.name, fmt::format("{} messages have been removed here since their import; "
                                               "--bring-back copies them again",
                                               removed_here));
    }
    for (std::span<const Outdated> left = outdated_; !left.empty();) {
      const std::span<const Outdated> batch = left.first(std::min(left.size(), updates_at_once));
      TRY(update(batch));
      left = left.subspan(batch.size());
    }
    TRY(take_in(hold_, intake_, match_, std::move(wanted)));
    // What seems to have departed may be what could not be read under its new name.
    const bool is_sure = intake_.listing.is_complete && report_.counts.failures == failures_before;
    return is_sure ? handle_departed() : Result<void>();
  }

 private:
  struct Outdated {
    std::size_t index = 0;
    std::optional<mail::Flags> flags_before;  // In the source, at the last import.
  };

  // What one origin has brought under keys that the listing does not have.
  struct Unlisted {
    std::map<mail::Uid, mail::BlobId> departed;
    std::vector<std::size_t> removed_here;
  };

  mail::Context& context() { return hold_.account().context(); }
  Ledger::Entry entry_for(std::size_t index) const {
    return {origin_, match_.uids[index], listed_[index].uid, listed_.flags(index)};
  }

  // The listed message that the mailbox has under this UID, if the source has it under the same.
  std::optional<std::size_t> sharing_uid(mail::Uid uid) const {
    if (match_.header.uid_validity != intake_.listing.uid_validity) return std::nullopt;
    const std::optional<std::size_t> index = listed_.index_of(uid);
    return index && match_.uids[*index] == uid ? index : std::nullopt;
  }

  // One folder can come from several places and with other keys, such as from its Maildir and then over IMAP.
  // A message that both have under one UID shows that; an equal UIDVALIDITY alone could be chance.
  Result<void> consult_ledger() {
    const KeyIndex keys(intake_.listing);
    std::set<std::uint32_t> origins{origin_};
    std::map<std::uint32_t, Unlisted> unlisted;  // By origin.
    TRY(ledger_.for_each([&](const mail::BlobId& key, const Ledger::Entry& entry) {
      const std::span<const std::uint32_t> indexes = keys.find(key);
      if (indexes.empty()) note_unlisted(key, entry, unlisted[entry.origin]);
      if (const auto shared = sharing_uid(entry.uid)) {
        origins.insert(entry.origin);
        if (indexes.empty()) flags_elsewhere_.emplace(*shared, entry.flags);
      }
      for (const std::size_t index : indexes) {
        is_in_ledger_[index] = true;
        if (match_.uids[index] != 0 && entry != entry_for(index)) outdated_.push_back({index, entry.flags});
      }
    }));
    for (const std::uint32_t origin : origins) {
      departed_.merge(unlisted[origin].departed);
      for (const std::size_t index : unlisted[origin].removed_here) is_in_ledger_[index] = true;
    }
    return {};
  }

  void note_unlisted(const mail::BlobId& key, const Ledger::Entry& entry, Unlisted& unlisted) const {
    const FolderListing& listing = intake_.listing;
    if (match_.others.contains(entry.uid)) {
      // Another place may have been read later than this one was copied.
      const bool was_here =
          entry.origin == origin_ || (entry.source_uid != 0 && entry.source_uid < listing.uid_next);
      if (was_here) unlisted.departed.emplace(entry.uid, key);
    } else if (entry.source_uid == entry.uid && match_.header.uid_validity == listing.uid_validity) {
      const std::optional<std::size_t> index = listed_.index_of(entry.uid);
      if (index && match_.uids[*index] == 0) unlisted.removed_here.push_back(*index);
    }
  }

  std::optional<mail::Flags> flags_from_elsewhere(std::size_t index) const {
    const auto found = flags_elsewhere_.find(index);
    return found == flags_elsewhere_.end() ? std::nullopt : std::optional(found->second);
  }

  // Only what the source has changed, so that what the user has changed here stays.
  Result<void> add_requests(const Outdated& it, std::vector<mail::FlagRequest>& requests) const {
    const mail::UidSet uid{match_.uids[it.index]};
    const mail::Flags& now = listed_.flags(it.index);
    if (!it.flags_before) {
      requests.push_back({.uids = uid, .edit = {.mode = Mode::replace, .flags = now}});
    } else if (*it.flags_before != now) {
      const mail::Flags cleared = TRY(without(*it.flags_before, now));
      const mail::Flags set = TRY(without(now, *it.flags_before));
      requests.push_back({.uids = uid, .edit = {.mode = Mode::remove, .flags = cleared}});
      requests.push_back({.uids = uid, .edit = {.mode = Mode::add, .flags = set}});
    }
    return {};
  }

  Result<void> update(std::span<const Outdated> batch) {
    std::vector<mail::FlagRequest> requests;
    std::vector<std::size_t> indexes;
    for (const Outdated& it : batch) {
      TRY(add_requests(it, requests));
      indexes.push_back(it.index);
    }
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
    return record(indexes);
  }

  Result<void> handle_departed() {
    if (departed_.empty()) return {};
    if (!options_.expunges) {
      report_.notice(intake_.name, fmt::format("{} imported messages are no longer in the source; "
                                               "--expunge removes them here",
                                               departed_.size()));
      return {};
    }
    for (const auto& [before, now] : match_.renumbered) {
      if (const auto moved = departed_.extract(before)) departed_.emplace(now, moved.mapped());
    }
    const mail::UidSet uids = mail::UidSet::keys_of(departed_);
    report_.counts.expunged += TRY(expunge(context(), intake_.mailbox, uids, mail::Expunge::all)).size();
    for (const auto& [uid, key] : departed_) ledger_.erase(key);
    TRY(ledger_.write());
    return {};
  }

  Result<void> record(std::span<const std::size_t> indexes) {
    for (const std::size_t index : indexes) ledger_.set(listed_[index].key, entry_for(index));
    return ledger_.write();
  }

  AccountHold& hold_;
  Intake intake_;
  const ListedMessages& listed_;
  Report& report_;
  const ImportOptions& options_;
  Ledger ledger_;
  std::uint32_t origin_;
  Match match_;
  std::vector<bool> is_in_ledger_;
  std::vector<Outdated> outdated_;
  std::map<std::size_t, mail::Flags> flags_elsewhere_;  // At the last import from another place, by index.
  std::map<mail::Uid, mail::BlobId> departed_;          // Still here, and no longer in the source.
};

Result<NamedMailbox> provide_destination(mail::Account& account, const Folder& folder) {
  Result<NamedMailbox> found = find_destination(account, folder);
  TRY(tolerate(Errc::not_found, found));
  const mail::MailboxRef ref =
      found ? found->ref : TRY(create_mailbox(account, folder.name, {.uses = folder.uses}));
  TRY(note_destination(account, folder, ref.id));
  return NamedMailbox{ref, found ? found->name : folder.name};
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
  const Contents contents = TRY(source.contents());
  return AccountHold::with(account, [&](AccountHold& hold) -> Result<void> {
    const auto import_folder = [&](const Folder& folder, const FolderListing& listing) -> Result<void> {
      const NamedMailbox mailbox = TRY(provide_destination(account, folder));
      const Intake intake{source,      listing, mailbox.name, mailbox.name,
                          mailbox.ref, report,  true,         options.max_message_bytes};
      return FolderImport(hold, intake, folder, options).run();
    };
    TRY(for_each_folder(source, contents, report, import_folder));
    TRY(subscribe(account, contents.subscriptions, report));
    return account.context().store().sync();
  });
}

}  // namespace restante::transfer
