#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/mail/blob.h"
#include "core/mail/context.h"
#include "core/mail/flags.h"
#include "core/wire/dates.h"

// A mailbox is its head, "mailbox/ID", and its shards, "mailbox/ID/N", each for a fixed range of UIDs.
//
// The head is the only commit point. Its tail holds the newest state of recently changed messages, which
// readers lay over the shards. So a change is one write at any mailbox size, and one fence guards them all.
namespace restante::mail {

struct Message {
  static constexpr codec::Format format{"message", 1};
  static auto fields(auto& self) {
    return std::tie(self.uid, self.modseq, self.blob, self.received, self.flags);
  }
  bool operator==(const Message&) const = default;

  Uid uid = 0;
  ModSeq modseq = 0;
  Blob blob;
  wire::DateTime received;
  Flags flags;
};

using Messages = std::map<Uid, Message>;

struct MailboxHeader {
  struct Shard {
    static auto fields(auto& self) { return std::tie(self.messages, self.modseq); }

    std::uint32_t messages = 0;  // With those in the tail.
    ModSeq modseq = 0;           // Of its newest change.
  };

  static constexpr codec::Format format{"mailbox header", 1};
  static auto fields(auto& self) {
    return std::tie(self.uid_validity, self.uid_next, self.modseq, self.fence, self.usage, self.unseen,
                    self.shard_uids, self.shards, self.tail_messages, self.folded, self.keywords);
  }

  std::uint32_t shard_of(Uid uid) const { return (uid - 1) / shard_uids; }

  std::uint32_t uid_validity = 0;
  Uid uid_next = 1;
  ModSeq modseq = 1;
  std::uint64_t fence = 0;  // See MailboxChange.
  Usage usage;
  std::uint32_t unseen = 0;
  std::uint32_t shard_uids = 1;
  std::map<std::uint32_t, Shard> shards;
  std::uint32_t tail_messages = 0;
  ModSeq folded = 0;                  // Every later change is still in the tail.
  std::vector<std::string> keywords;  // The first few that were used here, for clients to offer.
};

struct MailboxHead {
  MailboxHeader header;
  Messages tail;
};

class Mailbox;

// One commit to a mailbox, in the making. All that it touches gets the same MODSEQ.
class MailboxEdit : Pinned {
 public:
  const MailboxHeader& header() const { return header_; }
  const std::vector<Uid>& touched() const { return touched_; }

  // Those of `uids` that exist. May suspend; pass any error on.
  Result<Messages> find(const std::vector<Uid>& uids);

  // The UID is chosen inside the commit, so UIDs become visible in rising order.
  Result<Uid> add(Message message);
  // For a message from find(), which it updates.
  Result<void> set_flags(Message& message, Flags flags);

 private:
  friend class Mailbox;

  MailboxEdit(Mailbox& mailbox, coord::Draft& draft, MailboxHeader header)
      : mailbox_(mailbox), draft_(draft), header_(std::move(header)) {}
  void write_to_tail(Message& message);

  Mailbox& mailbox_;
  coord::Draft& draft_;
  MailboxHeader header_;
  std::vector<Uid> touched_;
};

// A handle, cheap to make and to copy. Writes are deferred, with the errors of GuardedObject::update().
class Mailbox {
 public:
  using Edit = std::function<Result<void>(MailboxEdit&)>;

  Mailbox(Context& context, const MailboxRef& ref);

  const MailboxRef& ref() const { return ref_; }

  Result<void> create();  // Fine if it exists.

  // Settled. Errc::not_found if there is no such mailbox.
  Result<MailboxHead> read_head();
  // The shard's messages as of `head`, some perhaps with newer flags.
  Result<Messages> read_shard(const MailboxHead& head, std::uint32_t shard);

  // The header as it was at some earlier time. Usually costs nothing.
  Result<MailboxHeader> recall_header();

  // Errc::conflict unless the fence stands at `fence`. Use MailboxChange, which knows what that is for.
  Result<void> commit(std::uint64_t fence, const Edit& edit);
  Result<void> raise_fence();

  // Moves the tail into the shards. Anyone may, at any time, and be interrupted anywhere.
  Result<void> fold();

 private:
  friend class MailboxEdit;

  static constexpr const char* header_key = "h";
  static constexpr const char* message_prefix = "m/";  // In the tail and in the shards.
  static std::string message_key(Uid uid) { return message_prefix + codec::sortable(uid); }

  ObjectId shard_object(std::uint32_t shard) const;
  Result<MailboxHead> read_head(Durability durability);
  Result<void> write_shards(const MailboxHead& head);
  Result<void> trim_tail(const MailboxHead& folded);

  Context* context_;
  MailboxRef ref_;
  std::shared_ptr<coord::GuardedObject> head_;
};

}  // namespace restante::mail
