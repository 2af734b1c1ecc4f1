#pragma once

#include <span>
#include <vector>

#include "core/imap/numbering.h"
#include "core/mail/flag_change.h"
#include "core/mail/mailbox_view.h"
#include "core/wire/connection.h"

namespace restante::imap {

struct NumberedMessage {
  std::uint32_t number = 0;
  mail::Message message;
  bool flags_are_news = false;  // The command has changed them unasked.
};

using Batch = std::vector<NumberedMessage>;

// The selected mailbox, and how much of it the client has been told.
class Selection {
 public:
  // RFC 3501 forbids EXPUNGE responses during FETCH, STORE and SEARCH.
  enum class Expunges : std::uint8_t { tell, hold_back };

  Selection(mail::Context& context, wire::Connection& connection, mail::MailboxView view, bool read_only);

  bool is_read_only() const { return read_only_; }
  bool is_deleted() const { return deleted_; }
  const mail::MailboxRef& ref() const { return view_.ref(); }
  const Numbering& numbering() const { return known_; }

  // The untagged responses of SELECT.
  Result<void> introduce();
  // Reads the head again, and tells the client what has changed.
  Result<void> catch_up(Expunges expunges);

  // Hands out those of `uids` that still exist, in order, so few at a time that their first chunks fit in
  // memory.
  Result<void> for_each_batch(const mail::UidSet& uids, const std::function<Result<void>(Batch&)>& use);
  std::vector<Result<mail::BlobReader>> open_blobs(const Batch& batch);
  // Whether `error` only means that the message has been expunged since the last catch_up().
  Result<bool> is_excused(const mail::Message& message, const Error& error);

  // Durable. catch_up() need not repeat the change.
  Result<mail::FlagChange> change_flags(std::span<const mail::FlagRequest> requests);
  Result<void> send_flags(const mail::Message& message, bool with_uid);

 private:
  Result<void> send_possible_flags();
  Result<void> send_expunges();

  mail::Context& context_;
  wire::Connection& connection_;
  mail::MailboxView view_;
  bool read_only_;
  bool deleted_ = false;
  Numbering known_;
  mail::Uid told_uid_next_;
  mail::ModSeq told_modseq_;
  std::uint64_t told_removals_;
  std::size_t told_keywords_ = 0;
};

}  // namespace restante::imap
