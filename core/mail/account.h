#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/mail/blob.h"
#include "core/mail/context.h"

// The object "account" holds all that spans an account's mailboxes, so one write can reserve quota, record
// an intent and announce a change:
//
//   h              AccountHeader
//   m/ID, n/HASH   The registry: a MailboxEntry by id, and its id by the hash of its name.
//   i/ID           Intent
//   l/SEQUENCE     LogEntry
namespace restante::mail {

struct AccountHeader {
  static constexpr codec::Format format{"account header", 1};
  static auto fields(auto& self) {
    return std::tie(self.name, self.quota, self.used, self.reserved, self.intents, self.intents_checked,
                    self.log_first, self.log_next);
  }

  std::string name;
  Usage quota;     // 0 is no limit.
  Usage used;      // The sum over the registry.
  Usage reserved;  // The sum over the intents.
  std::uint32_t intents = 0;
  WallTime intents_checked;
  std::uint64_t log_first = 1;
  std::uint64_t log_next = 1;
};

struct MailboxEntry {
  static constexpr codec::Format format{"registry entry", 1};
  static auto fields(auto& self) { return std::tie(self.id, self.name, self.usage, self.usage_as_of); }

  MailboxId id;
  std::string name;
  // A copy of the head's total, not a running sum, so a lost or repeated update does no lasting harm.
  Usage usage;
  ModSeq usage_as_of = 0;
};

// A change of a mailbox that may be under way. It reserves quota for its blobs, and names them for a cleaner.
struct Intent {
  static constexpr codec::Format format{"intent", 1};
  static auto fields(auto& self) {
    return std::tie(self.id, self.mailbox, self.uid_floor, self.blobs, self.renewed, self.revoked);
  }

  IntentId id;
  MailboxId mailbox;
  Uid uid_floor = 1;  // No message that it adds gets a lower UID.
  std::vector<Blob> blobs;
  WallTime renewed;
  bool revoked = false;
};

struct LogEntry {
  static constexpr codec::Format format{"change log entry", 1};
  static auto fields(auto& self) { return std::tie(self.mailbox, self.uids); }

  MailboxId mailbox;
  std::optional<std::vector<Uid>>
      uids;  // None for a partial entry: anything in the mailbox may have changed.
};

// A handle, cheap to make and to copy. Reads are settled. Writes are deferred, with the errors of
// GuardedObject::update().
class Account {
 public:
  struct Changes {
    std::vector<LogEntry> entries;
    std::uint64_t position = 0;  // To ask from next time.
    bool more = false;
  };
  // A mailbox's state after a change, and what the log is to say of it.
  struct Outcome {
    ModSeq modseq = 0;
    Usage usage;
    std::optional<std::vector<Uid>> uids;
  };

  Account(Context& context, const AccountId& id);

  Result<void> create(const std::string& name);  // With INBOX in its registry. Fine if it exists.
  Result<void> set_quota(const Usage& quota);

  Result<AccountHeader> read_header();
  Result<std::vector<MailboxEntry>> list_mailboxes();
  Result<MailboxRef> find_mailbox(std::string_view name);  // Errc::not_found
  Result<std::vector<Intent>> list_intents();

  // What has changed after `position`; 0 is the beginning. It may report too much and never too little: an
  // open intent counts as a partial entry. Errc::not_found if the log no longer reaches back that far.
  Result<Changes> changes_since(std::uint64_t position);

  // Records a new intent or, with `renewal`, replaces an open one. Sets `check_intents` if it is the caller's
  // turn to look for those of dead writers.
  //   Errc::over_quota  The blobs do not fit.
  //   Errc::no_space    They would, but for other intents.
  //   Errc::cancelled   The intent has been revoked.
  Result<void> announce(const Intent& intent, bool renewal, bool& check_intents);
  // Errc::cancelled unless the intent is open now.
  Result<void> confirm(const IntentId& id);
  // From here on it can be neither renewed nor confirmed. Nothing if there is no such intent.
  Result<std::optional<Intent>> revoke(const IntentId& id);
  // Replaces the intent with its outcome. Fine if someone else has.
  Result<void> record(const IntentId& id, const Outcome& outcome, Duration linger = {});

 private:
  Result<ObjectView> read(std::vector<std::string> keys, std::vector<Scan> scans);

  Context* context_;
  AccountId id_;
  std::shared_ptr<coord::GuardedObject> object_;
};

}  // namespace restante::mail
