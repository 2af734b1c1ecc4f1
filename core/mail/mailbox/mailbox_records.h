#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/mail/blob/holders.h"
#include "core/mail/history/event.h"
#include "core/mail/mailbox/flags.h"
#include "core/mail/uid_set.h"
#include "core/wire/dates.h"

// A mailbox is its head, "mailbox/ID", and its shards, "mailbox/ID/N", each for a fixed range of UIDs.
//
// The head is the only commit point, and alone says which UIDs exist. So a change is one write at any mailbox
// size, and one fence guards them all. Its keys:
//
//   h      MailboxHeader
//   m/UID  The tail: the newest state of recently changed messages, which readers lay over the shards.
//   x/N    Gaps
//   r/N    Removal, until the shards and the holders have learnt of it.
//   v/N    Vanished, for the last few removals.
namespace restante::mail {

struct Message {
  static constexpr codec::Format format{"message", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.uid, self.modseq, self.blob, self.holder, self.received, self.flags,
                                   self.saved, self.origin),
                          codec::since<2>(self.uidl));
  }
  bool operator==(const Message&) const = default;
  Holding holding() const { return {blob, holder}; }
  BlobId lasting_id() const { return origin.value_or(blob.id); }

  Uid uid = 0;
  ModSeq modseq = 0;
  Blob blob;
  Holder holder = first_holder;
  wire::DateTime received;
  Flags flags;
  std::chrono::sys_seconds saved;  // Into this mailbox.
  std::optional<BlobId> origin;    // The id of the message in another account that it is a copy of.
  std::string uidl;                // Its id in POP3, if an import has brought one. No copy has it.
};

using Messages = std::map<Uid, Message>;

struct MailboxCounts {
  static auto fields(auto& self) { return std::tie(self.usage, self.unseen, self.deleted); }
  bool operator==(const MailboxCounts&) const = default;
  void add(const Message& message);
  void subtract(const Message& message);

  Usage usage;
  std::uint32_t unseen = 0;
  std::uint32_t deleted = 0;
};

// A change of flags for all that a shard has. Readers apply it to each older entry, until a fold has.
struct RangeEdit {
  static auto fields(auto& self) { return std::tie(self.modseq, self.edit); }
  ModSeq modseq = 0;
  FlagEdit edit;
};

struct MailboxHeader {
  struct Shard {
    static auto fields(auto& self) {
      return std::tuple_cat(std::tie(self.counts, self.modseq), codec::since<2>(self.applied, self.edits));
    }
    MailboxCounts counts;          // With the tail.
    ModSeq modseq = 0;             // Of its newest message or flags.
    ModSeq applied = 0;            // Its object has had this fold. One that has not is lost, or was put back.
    std::vector<RangeEdit> edits;  // That its object lacks, the oldest first.
  };

  static constexpr codec::Format format{"mailbox header", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(
        std::tie(self.uid_validity, self.uid_next, self.modseq, self.fence, self.retired, self.shard_uids,
                 self.shards, self.gaps_changed, self.tail_messages, self.folded, self.removals,
                 self.released, self.forgotten, self.keywords, self.first_recent),
        codec::since<2>(self.origin, self.generation, self.doubted_below));
  }

  MailboxCounts counts() const;
  ModSeq applied_to(std::uint32_t shard) const {
    return shards.contains(shard) ? shards.at(shard).applied : 0;
  }
  // Makes of a stored entry the message as it was at that MODSEQ. Returns whether that is another.
  bool apply_range_edits(Message& message, ModSeq as_of = UINT64_MAX) const;
  bool has_range_edits() const;
  std::uint32_t shard_of(Uid uid) const { return (uid - 1) / shard_uids; }
  UidSet uids_given_out_in(std::uint32_t shard) const;
  // It has no message, and never will again.
  bool is_spent(std::uint32_t shard) const { return shard < shard_of(uid_next) && !shards.contains(shard); }

  std::uint32_t uid_validity = 0;
  Uid uid_next = 1;
  ModSeq modseq = 1;
  std::uint64_t fence = 0;  // See MailboxChange.
  bool retired = false;     // Deleted: only whoever destroys it still looks at it.
  std::uint32_t shard_uids = 1;
  std::map<std::uint32_t, Shard> shards;  // Those that have messages.
  ModSeq gaps_changed = 0;
  std::uint32_t tail_messages = 0;
  ModSeq folded = 0;  // Every later change is still in the tail.
  // Removals are numbered from 0: how many there have been, have been released, and have left the log.
  std::uint64_t removals = 0;
  std::uint64_t released = 0;
  std::uint64_t forgotten = 0;
  std::vector<std::string> keywords;  // The first few that were used here, for clients to offer.
  Uid first_recent = 1;               // From here on, no session that may write has been told of a message.

  std::optional<MailboxId> origin;  // The id that clients know it by, if it was restored from another.
  std::uint64_t generation = 0;     // Drawn anew whenever the head is rebuilt after damage.
  Uid doubted_below = 0;            // Damage may have taken messages with lower UIDs.
};

// The UIDs of a shard that were given out and do not exist. Not the reverse, so a delivery leaves it alone.
struct Gaps {
  static constexpr codec::Format format{"gaps of a shard", 1};
  static auto fields(auto& self) { return std::tie(self.uids); }
  UidSet uids;
};

// Why mail goes into the recovery area, and on whose word.
struct Keeping {
  // The numbers are stored.
  enum class Cause : std::uint8_t { expunge, deletion, discard, move, move_to_other_account };
  static auto fields(auto& self) { return std::tie(self.cause, self.actor); }
  bool is_move() const { return cause >= Cause::move; }

  Cause cause = Cause::expunge;
  Actor actor;
};

struct Removal {
  static constexpr codec::Format format{"removal", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.modseq, self.time, self.uids, self.holdings),
                          codec::since<2>(self.keeping, self.kept));
  }

  ModSeq modseq = 0;
  WallTime time;
  UidSet uids;
  std::vector<Holding> holdings;  // That are to be released.
  // Or else, for the recovery area. The commit decides that, so all who carry the removal out do the same.
  Keeping keeping;
  std::vector<Message> kept;
};

struct Vanished {
  static constexpr codec::Format format{"vanished log entry", 1};
  static auto fields(auto& self) { return std::tie(self.modseq, self.uids); }
  ModSeq modseq = 0;
  UidSet uids;
};

namespace mailbox_key {
inline constexpr const char* header = "h";
inline constexpr const char* messages = "m/";      // In the tail and in the shards.
inline constexpr const char* applied = "applied";  // In a shard: the MODSEQ of its last fold, in hex.
inline constexpr const char* tail_hint = "t";
inline constexpr const char* gaps = "x/";
inline constexpr const char* removals = "r/";
inline constexpr const char* vanished = "v/";
inline std::string numbered(const char* prefix, std::uint64_t number) {
  return prefix + codec::sortable(number);
}
inline std::string message(Uid uid) { return messages + codec::sortable(uid, 8); }
}  // namespace mailbox_key

ObjectId head_object(const MailboxRef& mailbox);
ObjectId shard_object(const MailboxRef& mailbox, std::uint32_t shard);

}  // namespace restante::mail
