#include "core/transfer/intake.h"

#include <fmt/core.h>

#include "core/coord/interruption.h"
#include "core/mail/mailbox/uid_validity.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/upload.h"
#include "io/counted.h"

namespace restante::transfer {
namespace {

constexpr std::size_t read_at_once = 1000;
// The embedded store holds a page or two for each message of a commit, once it is large. So larger batches
// would let memory grow with the store.
constexpr std::uint32_t batch_messages = 256;
constexpr std::uint64_t batch_bytes = 64U << 20;

class Batches final : public Receiver {
 public:
  Batches(mail::Context& context, const Intake& intake, Match& match, bool takes_uid_validity)
      : context_(context),
        intake_(intake),
        listing_(intake.listing),
        match_(match),
        takes_uid_validity_(takes_uid_validity),
        unseen_from_(match.header.uid_next) {}

  std::uint64_t renumbered() const { return renumbered_; }

  Result<void> copy(const Spool<Listed>& messages) {
    return messages.in_windows(read_at_once, [this](std::span<const Listed> window) {
      reading_ = window;
      return intake_.source.read(window, *this);
    });
  }

  Result<void> write(std::string_view bytes) override {
    message_bytes_ += bytes.size();
    if (message_bytes_ <= intake_.max_message_bytes) upload().write(bytes);
    return {};
  }

  Result<void> end(std::size_t index, const Result<void>& outcome) override {
    const Listed& listed = reading_[index];
    const std::uint64_t bytes = std::exchange(message_bytes_, 0);
    const bool fits = bytes <= intake_.max_message_bytes;
    if (!fits) {
      intake_.report.failure(intake_.source.place_of(listed),
                             fmt::format("a message has at most {} bytes", intake_.max_message_bytes));
    } else if (!outcome && !failed_with(outcome, Errc::not_found)) {
      intake_.report.failure(intake_.source.place_of(listed), outcome.error().message);
    }
    if (!outcome && bytes == 0) return {};
    upload().end_message(listed.flags, listed.received);
    ended_.push_back(outcome && fits ? std::optional(listed) : std::nullopt);
    bytes_ += bytes;
    const bool is_full =
        ended_.size() >= std::min(batch_messages, context_.limits().batch_messages) || bytes_ >= batch_bytes;
    return is_full ? commit(false) : Result<void>();
  }

  Result<void> finish() {
    const bool owes_uids = match_.header.uid_validity == listing_.uid_validity
                               ? match_.header.uid_next < listing_.uid_next
                               : takes_uid_validity_ && match_.header.uid_next == 1;
    return ended_.empty() && !owes_uids ? Result<void>() : commit(true);
  }

 private:
  mail::Upload& upload() {
    if (upload_) return *upload_;
    upload_ = std::make_unique<mail::Upload>(context_, std::span(&intake_.mailbox, 1));
    if (intake_.ignores_quota) upload_->waive_quota();
    return *upload_;
  }

  Result<void> commit(bool is_last) {
    std::vector<Matched> placed;
    mail::MailboxHeader header;
    std::uint64_t bytes = 0;
    mail::UidSet usurpers;
    TRY(upload().commit_as(
        [&](mail::MailboxEdit& edit, std::span<const mail::Message> messages) -> Result<void> {
          placed.clear();
          bytes = 0;
          usurpers = TRY(prepare(edit));
          for (auto message = messages.begin(); const std::optional<Listed>& listed : ended_) {
            if (listed) {
              const mail::Uid uid = TRY(place(edit, *listed, *message));
              placed.push_back({*listed, uid});
              bytes += message->blob.size;
            }
            ++message;
          }
          if (is_last && shares_uids(edit)) TRY(edit.skip_to(listing_.uid_next));
          header = edit.header();
          return {};
        }));
    match_.header = std::move(header);
    match_.usurpers = match_.usurpers | usurpers;
    unseen_from_ = match_.header.uid_next;
    upload_.reset();
    ended_.clear();
    bytes_ = 0;
    for (const Matched& it : placed) {
      const bool keeps_uid = it.uid == it.listed.uid && match_.header.uid_validity == listing_.uid_validity;
      if (it.listed.uid != 0 && !keeps_uid) ++renumbered_;
    }
    intake_.report.counts.copied += placed.size();
    intake_.report.counts.bytes += bytes;
    intake_.report.progress(intake_.place);
    TRY(coord::may_be_interrupted<"transfer.after_batch">());
    return intake_.on_placed ? intake_.on_placed(placed) : Result<void>();
  }

  // A rival run, or the stalled commit of a dead one, shows here, inside our own commit. So does a delivery
  // that was under way before the hold. Returns the UIDs of the source that such have taken.
  Result<mail::UidSet> prepare(mail::MailboxEdit& edit) const {
    mail::UidSet usurpers;
    for (const auto& [uid, message] : TRY(edit.find(mail::UidSet::from(unseen_from_)))) {
      if (shares_uids(edit) && TRY(listing_.has_uid(uid))) usurpers.append(uid);
      if (!TRY(match_.is_listed(message.lasting_id()))) continue;
      faults::probe<"transfer.intake_meets_rival">();
      return fail(Errc::busy, "someone else is adding the same messages; run it again");
    }
    if (takes_uid_validity_ && edit.header().uid_next == 1) {
      // A Maildir does not tell its MODSEQs, but no server counts as fast as this.
      const auto milliseconds =
          static_cast<mail::ModSeq>(std::max<std::int64_t>(context_.now().time_since_epoch() / 1ms, 0));
      edit.continue_from(listing_.uid_validity, std::max(listing_.modseq, milliseconds), listing_.id);
    }
    return usurpers;
  }

  Result<mail::Uid> place(mail::MailboxEdit& edit, const Listed& listed, mail::Message message) const {
    if (shares_uids(edit))
      TRY(edit.skip_to(listed.uid >= edit.header().uid_next ? listed.uid : listing_.uid_next));
    message.origin = listed.key;
    message.uidl = listed.uidl;
    return edit.add(std::move(message));
  }

  bool shares_uids(const mail::MailboxEdit& edit) const {
    return edit.header().uid_validity == listing_.uid_validity;
  }

  mail::Context& context_;
  const Intake& intake_;
  const FolderListing& listing_;
  Match& match_;
  bool takes_uid_validity_;
  mail::Uid unseen_from_;
  std::unique_ptr<mail::Upload> upload_;
  std::span<const Listed> reading_;
  std::vector<std::optional<Listed>> ended_;  // For each message of the upload, unless it is void.
  std::uint64_t bytes_ = 0;
  std::uint64_t message_bytes_ = 0;
  std::uint64_t renumbered_ = 0;
};

// Clients of the source and clients of this store know different messages by such a UID. So neither keeps it.
Result<void> renumber_usurpers(mail::Context& context, const Intake& intake, Match& match) {
  if (match.usurpers.empty()) return {};
  faults::probe<"transfer.uid_is_taken">();
  const mail::Copies moved = TRY(move_messages(context, intake.mailbox, match.usurpers, intake.mailbox));
  if (moved.uids.empty()) return {};
  intake.report.notice(
      intake.place,
      counted(moved.uids.size(),
              "message here had a UID that the source has given to another, and has got a new one",
              "messages here had UIDs that the source has given to others, and have got new ones"));
  match.renumbered.insert(moved.uids.begin(), moved.uids.end());
  if (!intake.on_placed) return {};
  return match.messages.in_windows(batch_messages, [&](std::span<Matched> window) {
    std::vector<Matched> renumbered;
    for (Matched& it : window) {
      if (moved.uids.contains(it.uid)) renumbered.push_back({std::move(it.listed), moved.uids.at(it.uid)});
    }
    return intake.on_placed(renumbered);
  });
}

}  // namespace

Result<Match> match_for_intake(AccountHold& hold, const Intake& intake) {
  mail::Context& context = hold.account().context();
  const FolderListing& listing = intake.listing;
  const mail::MailboxHeader header = TRY(mail::Mailbox(context, intake.mailbox).read_header());
  const bool may_share_uids =
      header.uid_validity == listing.uid_validity || (intake.may_take_uid_validity && header.uid_next == 1);
  if (may_share_uids && header.uid_next < listing.uid_next) TRY(hold.take());
  return match_folder(context, intake.mailbox, intake.source, listing, intake.report, intake.is_known);
}

Result<void> take_in(AccountHold& hold, const Intake& intake, Match& match, const Spool<Listed>& wanted) {
  mail::Account& account = hold.account();
  const FolderListing& listing = intake.listing;
  const bool takes_uid_validity = intake.may_take_uid_validity && listing.uid_validity != 0 &&
                                  match.header.uid_next == 1 &&
                                  TRY(claim_uid_validity(account, intake.name, listing.uid_validity));
  const bool shares_uids = takes_uid_validity || match.header.uid_validity == listing.uid_validity;
  Spool<Listed> keeping_uids(wanted.scratch());  // Of their UIDs.
  Spool<Listed> rest(wanted.scratch());
  TRY(wanted.for_each([&](Listed& it) {
    Spool<Listed>& part = shares_uids && it.uid >= match.header.uid_next ? keeping_uids : rest;
    return part.push(std::move(it));
  }));

  Batches batches(account.context(), intake, match, takes_uid_validity);
  TRY(batches.copy(keeping_uids));
  TRY(batches.copy(rest));
  TRY(batches.finish());
  if (intake.on_new_uids) {
    intake.on_new_uids(batches.renumbered());
  } else if (batches.renumbered() > 0) {
    intake.report.notice(intake.place, counted(batches.renumbered(), "message has got a new UID",
                                               "messages have got new UIDs") +
                                           ", since clients may know this mailbox otherwise");
  }
  return renumber_usurpers(account.context(), intake, match);
}

}  // namespace restante::transfer
