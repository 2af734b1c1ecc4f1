#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/mail/write/mailbox_change.h"

namespace restante::mime {
class Summarizer;
}

namespace restante::mail {

// One new message on its way into some mailboxes, each of which succeeds or fails on its own. It holds up
// to two chunks in memory. Dropped before its commit, it leaves nothing behind.
class Upload : Pinned {
 public:
  struct Receipt {
    std::uint32_t uid_validity = 0;
    Uid uid = 0;  // Of the first message. Any others follow it.
  };

  Upload(Context& context, std::span<const MailboxRef> mailboxes);
  // Into several mailboxes of one account, under one intent and with one answer: after a failure and its
  // clean-up, the message is in all of them or in none.
  Upload(Context& context, const MailboxRef& first, std::vector<MailboxId> others);

  ~Upload();

  // For an upload of one message into one mailbox, before its first byte. The follow-up expunges the old
  // message, as it does for a MOVE. `credit` is what that gives back to this account's quota.
  void replace(const MailboxRef& mailbox, Uid uid, const Usage& credit);

  // Before its first byte. For mail from the store itself, which the user has to get.
  void waive_quota() { admission_ = Admission::already_paid; }
  void allow_grace(std::uint32_t percent) { leeway_.grace_percent = percent; }

  // Likewise. Where it does not hold, nothing is stored, and the answer is Errc::conflict. That is known as
  // soon as more than a chunk has been written.
  void assume(Premise premise) { premise_ = std::move(premise); }
  bool was_mistaken(std::size_t mailbox) const {
    return failed_with(targets_[mailbox].result, Errc::conflict);
  }
  // Likewise, for those of the other mailboxes whose copies are to have flags of their own.
  void set_flags_in(std::map<MailboxId, Flags> flags) {
    targets_.front().change.intent().flags_in = std::move(flags);
  }

  // For the history of that mailbox's account. At any time before the commit.
  void set_event(std::size_t mailbox, HistoryEvent event) {
    targets_[mailbox].change.intent().event = std::move(event);
  }

  // In place of the first write() of a single message: header fields that differ for each mailbox. They have
  // the same length and as many lines, so all copies share their chunks' bounds and their summary.
  void write_heads(std::vector<std::string> heads);

  // May suspend. Failures are kept for commit(), since the sender has to be heard out anyway.
  void write(std::string_view bytes);

  // Another message follows, and the commit adds all or none. Not for a delivery into several mailboxes.
  void end_message(const Flags& flags, const wire::DateTime& received);

  // One answer for each mailbox. With a receipt, the message survives any crash or power cut.
  //   Errc::over_quota  It was not stored, and trying again will not help.
  //   any other         It may or may not have been stored.
  std::vector<Result<Receipt>> commit(const Flags& flags, const wire::DateTime& received);

  // In place of commit(), for one mailbox and after end_message(). `place` gets the messages that have ended,
  // and adds those that it wants; the blobs of the others are released. Durable on success.
  using Placing = std::function<Result<void>(MailboxEdit&, std::span<const Message>)>;
  Result<void> commit_as(const Placing& place);

  // In place of commit(), for one mailbox and one message, which goes straight into the recovery area if the
  // account keeps removed mail. `event` needs no kind. Durable on success.
  Result<void> discard(const Flags& flags, const wire::DateTime& received, HistoryEvent event);

 private:
  struct Target {
    Target(Context& context, const MailboxRef& ref) : account(ref.account), change(context, ref) {}

    AccountId account;
    MailboxChange change;
    std::string head;  // Its own first bytes.
    Result<Receipt> result = Receipt();
  };

  struct Piece {
    std::size_t message = 0;
    std::string bytes;
    std::string summary;
  };

  void for_each_target(const std::function<Result<void>(Target&)>& step);
  Result<void> store_pieces(Target& target);
  Result<void> commit_target(Target& target, const Placing& place, Effect effect = Effect::writes);
  void store_for_all();
  void end_piece(std::string summary);
  void begin_blobs();
  void summarize_buffer();
  void add_message(const Flags& flags, const wire::DateTime& received);

  Context& context_;
  std::deque<Target> targets_;
  std::vector<MailboxId> others_;  // Until they are in the intent.
  std::string buffer_;
  // Each announcement repeats the whole intent, so small messages wait to share one.
  std::vector<Piece> pieces_;
  std::size_t waiting_bytes_ = 0;
  std::unique_ptr<mime::Summarizer> summarizer_;
  std::vector<Message> messages_;
  Leeway leeway_;
  Premise premise_;
  Admission admission_ = Admission::within_quota;
};

}  // namespace restante::mail
