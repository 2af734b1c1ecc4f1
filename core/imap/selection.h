#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

#include "core/mail/mailbox_view.h"
#include "core/wire/connection.h"
#include "core/wire/sequence_set.h"

namespace restante::imap {

struct NumberedMessage {
  std::uint32_t number = 0;
  mail::Message message;
  bool flags_are_news = false;  // They are not what the client last heard or asked for.
};

using Batch = std::vector<NumberedMessage>;

// The selected mailbox, and how much of it the client has been told.
class Selection {
 public:
  Selection(mail::Context& context, wire::Connection& connection, mail::MailboxView view, bool read_only);

  bool is_read_only() const { return read_only_; }
  const mail::MailboxRef& ref() const { return view_.ref(); }

  // The untagged responses of SELECT.
  Result<void> introduce();
  // Reads the head again, and tells the client of new messages and of others' flag changes.
  Result<void> catch_up();

  Result<void> resolve_star(wire::SequenceSet& set, bool by_uid);
  // Also Errc::invalid for a message number that does not exist.
  Result<void> resolve_strictly(wire::SequenceSet& set, bool by_uid);

  // Hands out the messages of a resolved set in order, so few at a time that their flags can change in one
  // commit and their first chunks fit in memory.
  Result<void> for_each_batch(const wire::SequenceSet& set, bool by_uid,
                              const std::function<Result<void>(Batch&)>& use);

  std::vector<Result<mail::BlobReader>> open_blobs(const Batch& batch);

  // Durable. Updates the batch; catch_up() will not repeat the change.
  Result<void> edit_flags(Batch& batch, const mail::FlagEdit& edit);

  Result<void> send_flags(const NumberedMessage& numbered, bool with_uid);

 private:
  Result<void> send_possible_flags();

  mail::Context& context_;
  wire::Connection& connection_;
  mail::MailboxView view_;
  bool read_only_;
  mail::MailboxHeader told_;
  std::set<mail::ModSeq> own_changes_;
};

}  // namespace restante::imap
