#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/mail/blob/holders.h"
#include "core/mail/history/event.h"
#include "core/mail/mailbox/flags.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/rights.h"
#include "core/mail/uid_set.h"

// The object "account" holds all that spans an account's mailboxes, so one write can reserve quota, record
// an intent and announce a change:
//
//   h              AccountHeader
//   m/ID, n/HASH   The registry: a MailboxEntry by id, and its id by the hash of its name.
//   i/ID           Intent
//   l/SEQUENCE     LogEntry
//   u/, a/, s/, p/ Subscriptions, annotations, accounts that share with this one, and its private marks.
//   ev/, er        The newest events of the history, and which have just been noted.
//   sv/, tr/       Sieve scripts, and what they remember.
namespace restante::mail {

// Keeps out every Context but its holder's. It ends by itself, so it is for courtesy and never for safety.
struct Lock {
  static auto fields(auto& self) { return std::tie(self.holder, self.taken, self.lifetime); }
  bool keeps_out(const Context& context) const {
    return holder != context.id() && !context.is_older(taken, lifetime);
  }

  std::uint64_t holder = 0;
  WallTime taken;
  Duration lifetime{};
};

struct AccountHeader {
  static constexpr codec::Format format{"account header", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(
        std::tie(self.name, self.closed, self.lock, self.quota, self.used, self.reserved, self.intents,
                 self.intents_checked, self.log_first, self.log_next, self.log_epoch, self.watched,
                 self.mailboxes, self.uid_validity, self.listed_keys, self.page, self.blobs_in_page,
                 self.scrubbed, self.scrubbed_at_log),
        codec::since<2>(self.news, self.holder_pages, self.losses, self.filed, self.has_lost_settings,
                        self.active_script, self.filing, self.has_lost_active_script, self.has_recovery_area,
                        self.is_held, self.has_history, self.events, self.waiting_events));
  }

  // All that a purge leaves. It keeps late writers out, and tells a sweep that nothing else here is wanted.
  bool is_tombstone() const { return closed && mailboxes == 0; }

  // Then mail that nothing names is not to be collected, but to be filed.
  bool may_have_orphans() const { return losses != filed; }

  std::string name;
  bool closed = false;  // For good: it is being purged, or has been.
  Lock lock;
  Usage quota;     // 0 is no limit.
  Usage used;      // The sum over the mailboxes that count.
  Usage reserved;  // The sum over the intents.
  std::uint32_t intents = 0;
  WallTime intents_checked;
  std::uint64_t log_first = 1;
  std::uint64_t log_next = 1;
  std::uint64_t log_epoch = 0;  // Positions of another epoch mean nothing here.
  WallTime watched;             // When someone last asked to be notified.
  std::uint32_t mailboxes = 0;
  std::uint32_t uid_validity = 0;  // The highest given out.
  std::uint32_t listed_keys = 0;   // Under u/, s/ and p/.
  std::uint32_t page = 1;          // Of holders, for new blobs.
  std::uint32_t blobs_in_page = 0;
  WallTime scrubbed;  // When a scrub last found nothing, and `log_next` at its start.
  std::uint64_t scrubbed_at_log = 0;

  std::uint64_t news = 0;  // How often something has changed that followers care about and the log lacks.
  UidSet holder_pages;     // Those that have been written, so that a missing one is known to be lost.
  // A random token for the last time that damaged records were dropped, and the last whose orphans are filed.
  std::uint64_t losses = 0;
  std::uint64_t filed = 0;
  bool has_lost_settings = false;  // To damage. A restore brings them back.
  std::string active_script;
  // Within an epoch of the log, how often a script, or a mailbox's name, state or uses have changed.
  std::uint64_t filing = 0;
  bool has_lost_active_script = false;  // Its name. Without this, an empty one is the user's choice.

  // That those objects have been written, so that a missing one is known to be lost.
  bool has_recovery_area = false;
  bool has_history = false;
  bool is_held = false;              // See removed/legal_hold.h.
  std::uint64_t events = 0;          // That have ever been noted,
  std::uint32_t waiting_events = 0;  // and that are still in this object.
};

struct MailboxEntry {
  enum class State : std::uint8_t { creating, active, deleted };

  static constexpr codec::Format format{"registry entry", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.id, self.name, self.state, self.since, self.lock, self.counts,
                                   self.usage, self.usage_as_of, self.acl, self.uses, self.annotated),
                          codec::since<2>(self.is_remade, self.deleter, self.was_subscribed, self.replaces));
  }
  Usage counted_usage() const { return state == State::active && counts ? usage : Usage(); }

  MailboxId id;
  std::string name;
  State state = State::active;
  WallTime since;  // In that state.
  Lock lock;
  bool counts = true;  // Against the quota.
  // A copy of the head's total, not a running sum, so a lost or repeated update does no lasting harm.
  Usage usage;
  ModSeq usage_as_of = 0;
  std::map<AccountId, Rights> acl;
  std::set<std::string> uses;   // Of RFC 6154, such as "Sent".
  std::uint64_t annotated = 0;  // How often its annotations have changed.
  bool is_remade = false;       // After damage, without its settings. A restore brings them back.

  std::optional<Actor> deleter;       // Of a deleted mailbox that is to go into the recovery area.
  bool was_subscribed = false;        // At its deletion.
  std::optional<MailboxId> replaces;  // The deleted mailbox that an undo has made it for.
};

// Each of the two can be made again from the other. INBOX has none: its id is known, and it is neither
// renamed nor deleted.
struct NameEntry {
  static constexpr codec::Format format{"registry name", 2};
  static auto fields(auto& self) { return std::tuple_cat(std::tie(self.id), codec::since<2>(self.name)); }

  MailboxId id;
  std::string name;
};

// A change of a mailbox that may be under way. It reserves quota, and tells a cleaner what to look for.
struct Intent {
  struct Source {
    static auto fields(auto& self) { return std::tie(self.mailbox, self.uids); }
    MailboxRef mailbox;
    std::vector<Uid> uids;  // One for each holding.
  };

  static constexpr codec::Format format{"intent", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.id, self.mailbox, self.uid_floor, self.holdings, self.reserved,
                                   self.moves_from, self.also_into, self.renewed, self.revoked),
                          codec::since<2>(self.flags_in, self.event));
  }

  IntentId id;
  MailboxId mailbox;
  Uid uid_floor = 1;              // No message that it adds gets a lower UID.
  std::vector<Holding> holdings;  // Of the messages that it adds.
  Usage reserved;
  // What must follow its commit: a MOVE's expunge, or a delivery's copies, each with its mailbox's UID floor.
  std::optional<Source> moves_from;
  std::map<MailboxId, Uid> also_into;
  WallTime renewed;
  bool revoked = false;
  std::map<MailboxId, Flags> flags_in;  // Of those copies that do not get the flags of the first.
  std::optional<HistoryEvent> event;    // Is noted with its outcome, if it has added or removed mail.
};

// What a COPY or MOVE within an account has copied, in the order of the copies.
struct Originals {
  static auto fields(auto& self) {
    return std::tie(self.mailbox, self.uids, self.removals, self.generation, self.target_generation);
  }
  bool operator==(const Originals&) const = default;

  MailboxId mailbox;
  UidSet uids;
  // As in the two headers, while the originals were still there.
  std::uint64_t removals = 0;
  std::uint64_t generation = 0;
  std::uint64_t target_generation = 0;
};

struct LogEntry {
  static constexpr codec::Format format{"change log entry", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.mailbox, self.uids, self.added_from),
                          codec::since<2>(self.originals));
  }
  bool operator==(const LogEntry&) const = default;

  MailboxId mailbox;
  // Added, changed or expunged. None for a partial entry: the mailbox itself or anything in it may have
  // changed, though no message below `added_from` is new.
  std::optional<UidSet> uids;
  Uid added_from = 1;
  std::optional<Originals> originals;  // Of `uids`. It only saves work, and a cleaner leaves it out.
};

namespace account_key {
inline constexpr const char* header = "h";
inline constexpr const char* mailboxes = "m/";
inline constexpr const char* names = "n/";
inline constexpr const char* intents = "i/";
inline constexpr const char* subscriptions = "u/";
inline constexpr const char* sharers = "s/";
inline constexpr const char* marked_folders = "p/";
inline constexpr const char* scripts = "sv/";
inline constexpr const char* log = "l/";
inline std::string of(const MailboxId& id) { return mailboxes + id.hex(); }
inline std::string of(const IntentId& id) { return intents + id.hex(); }
inline std::string of_name(std::string_view name) { return hashed_key(names, name); }
inline std::string annotations_of(const MailboxId& id) { return "a/" + id.hex(); }
inline std::string log_entry(std::uint64_t sequence) { return log + codec::sortable(sequence); }
}  // namespace account_key

inline ObjectId account_object(const AccountId& id) { return {Pool::index, id.hex(), "account"}; }

}  // namespace restante::mail
