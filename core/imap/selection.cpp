#include "core/imap/selection.h"

#include <fmt/format.h>

#include <ranges>

#include "core/imap/session.h"
#include "core/mail/mailbox.h"
#include "core/mail/seen_marks.h"
#include "core/mime/summary.h"
#include "io/text.h"

namespace restante::imap {
namespace {

constexpr std::uint64_t batch_bytes = 4ULL << 20;
constexpr std::size_t batch_messages = 256;
constexpr std::size_t max_told_keywords = 512;
constexpr auto seen_bit = std::to_underlying(mail::Flag::seen);

std::vector<mail::Blob> blobs_of(const Batch& batch) {
  std::vector<mail::Blob> blobs;
  for (const NumberedMessage& numbered : batch) blobs.push_back(numbered.message.blob);
  return blobs;
}

}  // namespace

Selection::Selection(Session& session, Box box, mail::MailboxView view, bool read_only)
    : session_(session),
      box_(std::move(box)),
      view_(std::move(view)),
      read_only_(read_only),
      told_uid_next_(view_.header().uid_next),
      told_modseq_(view_.header().modseq),
      complete_modseq_(told_modseq_),
      told_removals_(view_.header().removals) {}

Result<void> Selection::introduce() {
  TRY(read_marks());
  learn_keywords(view_.header().keywords);
  TRY(send_possible_flags());
  TRY(send_arrivals(view_.uids()));
  if (!session_.enabled.rev2) TRY(send_first_unseen());
  TRY(session_.untagged(fmt::format("OK [UIDVALIDITY {}] UIDs valid", view_.header().uid_validity)));
  TRY(session_.untagged(fmt::format("OK [UIDNEXT {}] Next UID", told_uid_next_)));
  TRY(session_.untagged(fmt::format("OK [MAILBOXID ({})] Its lasting id", box_.object_id())));
  return send_highest_modseq();
}

// Returns whether any is new.
bool Selection::learn_keywords(const std::vector<std::string>& keywords) {
  const std::size_t before = told_keywords_.size();
  for (const std::string& keyword : keywords) {
    if (told_keywords_.size() < max_told_keywords) told_keywords_.try_emplace(to_upper(keyword), keyword);
  }
  return told_keywords_.size() > before;
}

Result<void> Selection::introduce_keywords(const std::vector<std::string>& keywords) {
  return learn_keywords(keywords) ? send_possible_flags() : Result<void>();
}

Result<void> Selection::send_possible_flags() {
  mail::Flags all{.system = 0xff};
  std::ranges::copy(told_keywords_ | std::views::values, std::back_inserter(all.keywords));
  const mail::FlagScope scope = read_only_ ? mail::FlagScope{0, false} : box_.flag_scope();
  return session_.connection.send(
      fmt::format("* FLAGS ({})\r\n* OK [PERMANENTFLAGS ({}{})] Flags that are kept\r\n", flags_text(all),
                  flags_text(scope.of(all)), scope.keywords ? " \\*" : ""));
}

Result<void> Selection::send_first_unseen() {
  mail::UidSet candidates = box_.has_private_seen()
                                ? view_.uids() - marks_
                                : view_.in_shards([](const auto& counts) { return counts.unseen > 0; });
  while (!candidates.empty()) {
    const mail::Uid first = candidates.ranges().front().first;
    const auto last = static_cast<mail::Uid>(std::min<std::uint64_t>(first + batch_messages - 1, UINT32_MAX));
    const mail::UidSet part = candidates & mail::UidSet::between(first, last);
    candidates = candidates - part;
    for (const auto& [uid, message] : TRY(view_.read(part))) {
      if (!flags_of(message).has(mail::Flag::seen))
        return session_.untagged(fmt::format("OK [UNSEEN {}] First unseen", known_.number_of(uid)));
    }
  }
  return {};
}

Result<void> Selection::read_marks() {
  if (box_.has_private_seen()) marks_ = TRY(read_seen_marks(*session_.account, box_.ref.id));
  return {};
}

Result<void> Selection::refresh() {
  TRY(refresh_rights(session_, box_));
  if (!box_.rights.has('r')) return mail::no_such_mailbox();
  TRY(view_.refresh());
  return view_.header().modseq == told_modseq_ ? Result<void>() : read_marks();
}

Result<void> Selection::catch_up(Telling telling) {
  const Result<void> refreshed = refresh();
  if (failed_with(refreshed, Errc::not_found))
    session_.farewell = "The mailbox has been deleted, or is no longer shared";
  TRY(refreshed);

  const mail::MailboxHeader& now = view_.header();
  if (now.modseq != told_modseq_) TRY(introduce_keywords(now.keywords));
  if (telling.expunges && now.removals != told_removals_) TRY(send_expunges());
  if (telling.flags) {
    TRY(send_changes_since(told_modseq_, known_.uids()));
    told_modseq_ = now.modseq;
  }
  const mail::UidSet arrived = view_.uids() & mail::UidSet::from(std::exchange(told_uid_next_, now.uid_next));
  if (session_.vigil) arrivals_ = arrivals_ | arrived;
  if (!arrived.empty()) TRY(send_arrivals(arrived));
  if (told_removals_ == now.removals) complete_modseq_ = told_modseq_;
  return {};
}

// From the top, so that none changes the number of the next.
Result<void> Selection::send_expunges() {
  const mail::UidSet gone = known_.uids() - view_.uids();
  if (session_.enabled.qresync && !gone.empty()) {
    TRY(session_.untagged("VANISHED " + set_text(gone)));
    owes_highest_modseq_ = true;
  } else {
    const std::vector<mail::Uid> each = gone.list();
    for (const mail::Uid uid : each | std::views::reverse)
      TRY(session_.untagged(fmt::format("{} EXPUNGE", known_.number_of(uid))));
  }
  known_ = Numbering(known_.uids() - gone);
  recent_ = recent_ - gone;
  told_removals_ = view_.header().removals;
  return {};
}

// A claim that fails leaves them recent for a later session.
Result<void> Selection::send_arrivals(const mail::UidSet& arrived) {
  known_.append(arrived);
  TRY(session_.untagged(fmt::format("{} EXISTS", known_.count())));
  if (session_.enabled.rev2) return {};
  mail::UidSet unclaimed = arrived & mail::UidSet::from(view_.header().first_recent);
  if (!read_only_ && !unclaimed.empty()) {
    unclaimed =
        unclaimed &
        mail::Mailbox(session_.context(), box_.ref).claim_recent(told_uid_next_).value_or(mail::UidSet());
  }
  recent_ = recent_ | unclaimed;
  return session_.untagged(fmt::format("{} RECENT", recent_.size()));
}

Result<void> Selection::send_changes_since(mail::ModSeq modseq, const mail::UidSet& uids) {
  return view_.visit(view_.maybe_changed_since(modseq) & uids, [&](mail::Messages& batch) -> Result<void> {
    for (auto& [uid, message] : batch) {
      if (message.modseq <= modseq) continue;
      message.flags = flags_of(message);
      TRY(send_flags(message, Items::uid_and_flags));
    }
    return {};
  });
}

Result<void> Selection::send_vanished_since(mail::ModSeq modseq, wire::SequenceSet uids) {
  uids.resolve(UINT32_MAX);
  mail::UidSet asked;
  for (const auto& [first, last] : uids.ranges()) asked.append(first, last);
  const mail::UidSet vanished = (TRY(view_.vanished_since(modseq)) & asked) - known_.uids();
  return vanished.empty() ? Result<void>() : session_.untagged("VANISHED (EARLIER) " + set_text(vanished));
}

// Left to itself, a client resumes from the highest MODSEQ it has seen, and would miss what is held back.
Result<void> Selection::conclude() {
  const bool is_ahead = std::exchange(highest_shown_, 0) > complete_modseq_;
  return (is_ahead || owes_highest_modseq_) && session_.enabled.qresync ? send_highest_modseq()
                                                                        : Result<void>();
}

Result<void> Selection::send_highest_modseq() {
  owes_highest_modseq_ = false;
  return session_.untagged(fmt::format("OK [HIGHESTMODSEQ {}] Told in full", complete_modseq_));
}

Result<mail::UidSet> Selection::select(const MessageSet& set, bool by_uid) const {
  return set ? known_.select(*set, by_uid) : saved_ & known_.uids();
}

Result<mail::UidSet> Selection::catch_up_and_select(MessageSet set, bool by_uid) {
  if (set) known_.resolve(*set, by_uid);
  TRY(catch_up(same_numbers));
  return select(set, by_uid);
}

Result<void> Selection::for_each_batch(const mail::UidSet& uids,
                                       const std::function<Result<void>(Batch&)>& use) {
  Batch batch;
  std::uint64_t bytes = 0;
  TRY(view_.visit(uids, [&](mail::Messages& messages) -> Result<void> {
    for (auto& [uid, message] : messages) {
      bytes += message.blob.size;
      if (box_.has_private_seen()) message.flags = flags_of(message);
      batch.push_back({known_.number_of(uid), std::move(message)});
      if (batch.size() < batch_messages && bytes < batch_bytes) continue;
      TRY(use(batch));
      batch.clear();
      bytes = 0;
      TRY(sleep_for(0s));  // Lets others run, and a shutdown end a long command.
    }
    return {};
  }));
  return batch.empty() ? Result<void>() : use(batch);
}

std::vector<Result<mail::BlobReader>> Selection::open_blobs(const Batch& batch) {
  return mail::BlobReader::open(session_.context().store(), box_.ref.account, blobs_of(batch));
}

std::vector<Result<mime::Summary>> Selection::read_summaries(const Batch& batch) {
  return mail::read_summaries(session_.context().store(), box_.ref.account, blobs_of(batch));
}

Result<bool> Selection::is_excused(const mail::Message& message, const Error& error) {
  if (error.code != Errc::corrupt) return false;
  return !TRY(mail::MailboxView::look_up_uids(session_.context(), box_.ref, false)).contains(message.uid);
}

mail::Flags Selection::flags_of(const mail::Message& message) const {
  if (!box_.has_private_seen()) return message.flags;
  mail::Flags flags = mail::FlagScope{static_cast<std::uint8_t>(~seen_bit)}.of(message.flags);
  if (marks_.contains(message.uid)) flags.add(mail::Flag::seen);
  return flags;
}

// The marks go first. Then the commit gives their messages a new MODSEQ, which is how other sessions learn of
// it.
Result<void> Selection::change_marks(mail::FlagRequest& request) {
  using Mode = mail::FlagEdit::Mode;
  mail::FlagEdit& edit = request.edit;
  const bool may_change = (edit.scope.system & seen_bit) != 0;
  edit.scope.system &= static_cast<std::uint8_t>(~seen_bit);
  const bool is_named = edit.flags.has(mail::Flag::seen);
  if (!may_change || (!is_named && edit.mode != Mode::replace)) return {};
  const bool seen = is_named && edit.mode != Mode::remove;
  for (const auto& [uid, message] : TRY(view_.read(seen ? request.uids - marks_ : request.uids & marks_))) {
    if (message.modseq <= request.unchanged_since.value_or(UINT64_MAX)) request.renewed.append(uid);
  }
  if (request.renewed.empty()) return {};
  unrenewed_ = unrenewed_ | request.renewed;
  TRY(set_seen_marks(*session_.account, box_.ref.id, request.renewed, seen));
  marks_ = seen ? marks_ | request.renewed : marks_ - request.renewed;
  return {};
}

Result<mail::FlagChange> Selection::change_flags(std::vector<mail::FlagRequest> requests) {
  for (mail::FlagRequest& request : requests) {
    request.edit.scope = box_.flag_scope();
    if (box_.has_private_seen()) TRY(change_marks(request));
    request.renewed = request.uids & unrenewed_;
  }
  mail::FlagChange change = TRY(mail::change_flags(session_.context(), box_.ref, requests));
  for (const mail::FlagRequest& request : requests) unrenewed_ = unrenewed_ - request.renewed;
  if (change.modseq == told_modseq_ + 1) {
    if (complete_modseq_ == told_modseq_) ++complete_modseq_;
    ++told_modseq_;
  }
  for (mail::FlagChange::Answer& answer : change.answers) {
    for (auto& [uid, message] : answer.messages) message.flags = flags_of(message);
  }
  return change;
}

std::string Selection::flags_item(const mail::Message& message) const {
  const std::string text = flags_text(message.flags);
  if (!is_recent(message.uid)) return "FLAGS (" + text + ")";
  return "FLAGS (" + text + (text.empty() ? "" : " ") + "\\Recent)";
}

std::string Selection::modseq_item(const mail::Message& message) {
  highest_shown_ = std::max(highest_shown_, message.modseq);
  return fmt::format("MODSEQ ({})", message.modseq);
}

Result<void> Selection::send_flags(const mail::Message& message, Items items) {
  TRY(introduce_keywords(message.flags.keywords));
  const bool condstore = session_.enabled.condstore;
  std::string text;
  if (items != Items::flags || condstore) text += fmt::format(" UID {}", message.uid);
  if (items != Items::modseq) text += " " + flags_item(message);
  if (condstore) text += " " + modseq_item(message);
  return session_.connection.send(
      fmt::format("* {} FETCH ({})\r\n", known_.number_of(message.uid), text.substr(1)));
}

}  // namespace restante::imap
