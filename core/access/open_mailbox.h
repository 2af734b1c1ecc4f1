#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/access/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/flag_change.h"

namespace restante::access {

using Batch = std::vector<mail::Message>;

// How long work goes on with rights that it has looked up.
inline constexpr Duration confirmation_lifetime = 100ms;

// A mailbox and the principal's rights on it, as of the last refresh. Every message that it hands out has the
// flags that this principal sees. Errc::not_found means that it has been deleted, or is no longer shared.
class OpenMailbox {
 public:
  // Borrows `principal`. It is read-only also if the principal may change nothing.
  static Result<OpenMailbox> open(Principal& principal, const Mailbox& mailbox, bool read_only);
  // With `expected`, as mail::MailboxView::refresh_expecting().
  Result<void> refresh(std::optional<mail::ModSeq> expected = {});
  Result<void> refresh_rights();  // Only those.
  // For long work: fails once the principal may no longer read it, or has been dismissed. Looks at most ten
  // times a second.
  Result<void> confirm_access();
  // For news that wakes many sessions at once.
  Result<void> refresh_in_turn();
  void rest() { view_.forget_tail(); }  // Saves memory until the next refresh.

  Principal& principal() const { return *principal_; }
  const Mailbox& mailbox() const { return mailbox_; }
  const mail::MailboxHeader& header() const { return view_.header(); }
  const mail::UidSet& uids() const { return view_.uids(); }

  // As those of mail::MailboxView.
  Result<mail::Messages> read(const mail::UidSet& uids);
  Result<void> visit(const mail::UidSet& uids, const mail::MailboxView::Visitor& visitor);
  mail::UidSet maybe_changed_since(mail::ModSeq modseq) const;
  Result<mail::UidSet> vanished_since(mail::ModSeq modseq);
  Result<std::optional<mail::Uid>> first_unseen();
  mail::Flags flags_of(const mail::Message& stored) const;

  // Hands out those of `uids` that still exist, in order, so few at a time that their first chunks fit in
  // memory.
  Result<void> for_each_batch(const mail::UidSet& uids, const std::function<Result<void>(Batch&)>& use);
  // The memory that the next two take, for a Reservation.
  static std::uint64_t bytes_of_blobs(std::span<const mail::Message> messages);
  static std::uint64_t bytes_of_summaries(std::span<const mail::Message> messages);
  std::vector<Result<mail::BlobReader>> open_blobs(std::span<const mail::Message> messages);
  mail::SummaryReader open_summaries(std::span<const mail::Message> messages);
  // Whether `error`, of one of those two, only means that the message has been expunged since the refresh.
  Result<bool> is_expunged(const mail::Message& message, const Error& error);

  // Those of `arrived` that no session has been shown before. Unless this is read-only, no later one is.
  mail::UidSet take_recent(const mail::UidSet& arrived);
  // As mail::change_flags(). Flags that the principal may not change stay as they are.
  Result<mail::FlagChange> change_flags(std::vector<mail::FlagRequest> requests);
  // As mail::change_flags_by_range(). It does nothing where someone has to look at each message.
  Result<mail::RangeChange> change_flags_by_range(const mail::UidSet& uids, mail::FlagEdit edit);
  // As mail::expunge().
  Result<mail::UidSet> expunge(const mail::UidSet& uids, mail::Expunge which);

 private:
  friend class TextConditions;  // The index is asked about a view.

  OpenMailbox(Principal& principal, Mailbox mailbox, mail::MailboxView view)
      : principal_(&principal), mailbox_(std::move(mailbox)), view_(std::move(view)) {}
  Result<void> read_marks();
  Result<void> change_marks(mail::FlagRequest& request);
  void apply_marks(mail::Messages& messages) const;

  Principal* principal_;
  Mailbox mailbox_;
  mail::MailboxView view_;
  Instant confirmed_until_;
  // Where \Seen is private.
  mail::UidSet marks_;
  mail::ModSeq marks_as_of_ = 0;
  mail::UidSet unrenewed_;  // Whose marks may have changed, without the commit that tells of it.
};

}  // namespace restante::access
