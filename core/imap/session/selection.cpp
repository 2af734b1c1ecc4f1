#include "core/imap/session/selection.h"

#include <fmt/format.h>

#include <ranges>

#include "core/imap/session/session.h"
#include "io/text.h"

namespace restante::imap {
namespace {
constexpr std::size_t max_told_keywords = 512;
}  // namespace

Selection::Selection(Session& session, access::OpenMailbox opened)
    : session_(session),
      opened_(std::move(opened)),
      told_uid_next_(opened_.header().uid_next),
      told_modseq_(opened_.header().modseq),
      complete_modseq_(told_modseq_),
      told_removals_(opened_.header().removals) {}

Result<void> Selection::introduce() {
  learn_keywords(opened_.header().keywords);
  TRY(send_possible_flags());
  TRY(send_arrivals(opened_.uids()));
  if (!session_.enabled.rev2) TRY(send_first_unseen());
  TRY(session_.untagged(fmt::format("OK [UIDVALIDITY {}] UIDs valid", opened_.header().uid_validity)));
  TRY(session_.untagged(fmt::format("OK [UIDNEXT {}] Next UID", told_uid_next_)));
  TRY(session_.untagged(
      fmt::format("OK [MAILBOXID ({})] Its lasting id", object_id_of(mailbox().ref, opened_.header()))));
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
  const mail::FlagScope scope = mailbox().flag_scope();
  return session_.connection.send(
      fmt::format("* FLAGS ({})\r\n* OK [PERMANENTFLAGS ({}{})] Flags that are kept\r\n", all.text(),
                  scope.of(all).text(), scope.keywords ? " \\*" : ""));
}

Result<void> Selection::send_first_unseen() {
  const std::optional<mail::Uid> first = TRY(opened_.first_unseen());
  return first ? session_.untagged(fmt::format("OK [UNSEEN {}] First unseen", known_.number_of(*first)))
               : Result<void>();
}

Result<void> Selection::catch_up(Telling telling) {
  // One STORE often follows another, with nothing in between to tell of.
  const bool expects_no_news = !telling.will_read && told_modseq_ > opened_.header().modseq;
  const Result<void> refreshed =
      telling.in_turn ? opened_.refresh_in_turn()
                      : opened_.refresh(expects_no_news ? std::optional(told_modseq_) : std::nullopt);
  if (failed_with(refreshed, Errc::not_found))
    session_.farewell = "The mailbox has been deleted, or is no longer shared";
  TRY(refreshed);

  const mail::MailboxHeader& now = opened_.header();
  if (now.modseq != told_modseq_) TRY(introduce_keywords(now.keywords));
  if (telling.expunges && now.removals != told_removals_) TRY(send_expunges());
  if (telling.flags) {
    TRY(send_changes_since(told_modseq_, known_.uids()));
    told_modseq_ = now.modseq;
  }
  const mail::UidSet arrived =
      opened_.uids() & mail::UidSet::from(std::exchange(told_uid_next_, now.uid_next));
  if (session_.idle_waiter) arrivals_ = arrivals_ | arrived;
  if (!arrived.empty()) TRY(send_arrivals(arrived));
  if (told_removals_ == now.removals) complete_modseq_ = told_modseq_;
  return {};
}

// From the top, so that none changes the number of the next.
Result<void> Selection::send_expunges() {
  const mail::UidSet gone = known_.uids() - opened_.uids();
  if (session_.enabled.qresync && !gone.empty()) {
    TRY(session_.untagged("VANISHED " + gone.text()));
    owes_highest_modseq_ = true;
  } else {
    const std::vector<mail::Uid> each = gone.list();
    for (const mail::Uid uid : each | std::views::reverse)
      TRY(session_.untagged(fmt::format("{} EXPUNGE", known_.number_of(uid))));
  }
  known_ = Numbering(known_.uids() - gone);
  recent_ = recent_ - gone;
  told_removals_ = opened_.header().removals;
  return {};
}

Result<void> Selection::send_arrivals(const mail::UidSet& arrived) {
  known_.append(arrived);
  TRY(session_.untagged(fmt::format("{} EXISTS", known_.count())));
  if (session_.enabled.rev2) return {};
  recent_ = recent_ | opened_.take_recent(arrived);
  return session_.untagged(fmt::format("{} RECENT", recent_.size()));
}

Result<void> Selection::send_changes_since(mail::ModSeq modseq, const mail::UidSet& uids) {
  return opened_.visit(opened_.maybe_changed_since(modseq) & uids,
                       [&](mail::Messages& batch) -> Result<void> {
                         for (const auto& [uid, message] : batch) {
                           if (message.modseq > modseq) TRY(send_flags(message, Items::uid_and_flags));
                         }
                         return {};
                       });
}

Result<void> Selection::send_vanished_since(mail::ModSeq modseq, wire::SequenceSet uids) {
  uids.resolve(UINT32_MAX);
  mail::UidSet asked;
  for (const auto& [first, last] : uids.ranges()) asked.append(first, last);
  const mail::UidSet vanished = (TRY(opened_.vanished_since(modseq)) & asked) - known_.uids();
  return vanished.empty() ? Result<void>() : session_.untagged("VANISHED (EARLIER) " + vanished.text());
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

Result<mail::UidSet> Selection::catch_up_and_select(MessageSet set, bool by_uid, Telling telling) {
  if (set) known_.resolve(*set, by_uid);
  TRY(catch_up(telling));
  return select(set, by_uid);
}

Result<mail::FlagChange> Selection::change_flags(std::vector<mail::FlagRequest> requests) {
  mail::FlagChange change = TRY(opened_.change_flags(std::move(requests)));
  note_own_change(change.modseq);
  return change;
}

Result<mail::UidSet> Selection::change_flags_by_range(const mail::UidSet& uids, const mail::FlagEdit& edit) {
  mail::RangeChange change = TRY(opened_.change_flags_by_range(uids, edit));
  note_own_change(change.modseq);
  return std::move(change.done);
}

void Selection::note_own_change(mail::ModSeq modseq) {
  if (modseq != told_modseq_ + 1) return;
  if (complete_modseq_ == told_modseq_) ++complete_modseq_;
  ++told_modseq_;
}

std::string Selection::flags_item(const mail::Message& message) const {
  const std::string text = message.flags.text();
  if (!recent_.contains(message.uid)) return "FLAGS (" + text + ")";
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
