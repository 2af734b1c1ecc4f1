#pragma once

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

// Those that might take `edit` as a RangeEdit.
std::vector<std::uint32_t> shards_open_to(const MailboxHeader& header, const Limits& limits,
                                          const FlagEdit& edit);

// One commit to a mailbox, in the making. All that it touches gets the same MODSEQ. Calls may suspend to
// read; pass any error on.
class MailboxEdit : Pinned {
 public:
  MailboxEdit(Context& context, const MailboxRef& ref, coord::Draft& draft, MailboxHeader header)
      : context_(context), ref_(ref), draft_(draft), header_(std::move(header)) {}

  const MailboxHeader& header() const { return header_; }
  bool has_changes() const { return !touched_.empty() || !by_range_.empty(); }
  UidSet touched() const;  // One by one.
  const UidSet& touched_by_range() const { return by_range_; }
  const Messages& added() const { return added_; }

  const std::vector<Message>& discarded() const { return discarded_; }
  const std::vector<BlobId>& concerned() const { return concerned_; }  // All that come or go, by lasting id.

  // Those of `uids` that exist.
  Result<Messages> find(const UidSet& uids);
  // The UID is chosen inside the commit, so UIDs become visible in rising order.
  Result<Uid> add(Message message);
  // Gives out no UID below `uid` from here on.
  Result<void> skip_to(Uid uid);
  // Makes a mailbox that has never given out a UID go on from one elsewhere, whose MODSEQs were all below
  // `modseq`. It comes first in its commit, after claim_uid_validity().
  void continue_from(std::uint32_t uid_validity, ModSeq modseq, const std::optional<MailboxId>& origin = {});
  // These take messages from find().
  Result<void> set_flags(Message& message, Flags flags);
  Result<void> remove(const Messages& messages,
                      const std::optional<Keeping>& keeping);  // With none, for good.
  // Changes the flags in those shards that `uids` covers whole, at no cost for each message. Returns the UIDs
  // that it has seen to, which may be none. It is alone in its commit.
  Result<UidSet> edit_ranges(const UidSet& uids, const FlagEdit& edit);

  // Hands a new message straight to the recovery area. It gets no UID, and no reader sees it.
  void discard(Message message, const Actor& actor);

 private:
  void take_modseq();
  void touch(Uid uid);
  void add_removal(Removal removal);
  void write_to_tail(Message& message);
  void offer(const std::vector<std::string>& keywords);
  Result<UidSet> gaps_of(std::uint32_t shard);
  void set_gaps(std::uint32_t shard, UidSet uids);

  Context& context_;
  const MailboxRef& ref_;
  coord::Draft& draft_;
  MailboxHeader header_;
  bool has_modseq_ = false;
  std::vector<Uid> touched_;
  UidSet by_range_;
  Messages added_;
  std::vector<Message> discarded_;
  std::vector<BlobId> concerned_;
  std::set<Uid> in_tail_;  // Of those that find() gave.
};

}  // namespace restante::mail
