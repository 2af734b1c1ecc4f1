#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/mail/mailbox.h"

namespace restante::mail {

// A mailbox as of its last refresh. It holds the head and one shard, whatever the mailbox's size.
class MailboxView {
 public:
  // The messages of one shard: its range of UIDs, and their positions in the mailbox, from 1.
  struct Span {
    Uid first_uid = 0;
    Uid last_uid = 0;
    std::uint32_t first_position = 0;
    std::uint32_t last_position = 0;
    ModSeq modseq = 0;
  };
  using Filter = std::function<bool(const Span&)>;
  using Visitor = std::function<Result<void>(std::uint32_t position, const Message&)>;

  static Result<MailboxView> open(Mailbox mailbox);
  Result<void> refresh();

  const MailboxRef& ref() const { return mailbox_.ref(); }
  const MailboxHeader& header() const { return head_.header; }

  // Visits, in order, the messages of the spans that are `wanted`. The visitor may suspend, but must not
  // use this view.
  Result<void> visit(const Filter& wanted, const Visitor& visitor);

 private:
  struct CachedShard {
    std::uint32_t number = 0;
    ModSeq as_of = 0;
    Messages messages;
  };

  explicit MailboxView(Mailbox mailbox) : mailbox_(std::move(mailbox)) {}
  Result<void> load(std::uint32_t shard);

  Mailbox mailbox_;
  MailboxHead head_;
  std::optional<CachedShard> cached_;
};

}  // namespace restante::mail
