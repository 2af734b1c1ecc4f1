#pragma once

#include "core/transfer/account_hold.h"
#include "core/transfer/matching.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// One folder of a source on its way into a mailbox, for an import or a restore.
struct Intake {
  Source& source;
  const FolderListing& listing;
  std::string name;   // Of the mailbox,
  std::string place;  // and what the report calls it.
  mail::MailboxRef mailbox;
  Report& report;
  bool may_take_uid_validity = true;
  std::uint64_t max_message_bytes = UINT64_MAX;
  // Hears of messages once they are durable under a new UID.
  std::function<Result<void>(std::span<const Matched>)> on_placed;
  IsKnownPair is_known;
  // Hears how many could not keep their UIDs, in place of the report.
  std::function<void(std::uint64_t)> on_new_uids;
  bool ignores_quota = false;
};

// Takes the hold first if the mailbox may have UIDs of the source to give out.
Result<Match> match_for_intake(AccountHold& hold, const Intake& intake);

// Copies the `wanted` messages, in batches that are each one MailboxChange. One that cannot be read is
// reported, and stops no other. The `messages` of `match` stay as they are.
//
// A mailbox that has never had a message takes the source's UIDVALIDITY. Where the two have the same, a
// message keeps its UID unless that has been passed, and no UID of the source goes to another message.
//   Errc::busy  Someone else has added one of them since `match` was made.
Result<void> take_in(AccountHold& hold, const Intake& intake, Match& match, const Spool<Listed>& wanted);

}  // namespace restante::transfer
