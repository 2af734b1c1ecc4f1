#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/mail/account/account.h"
#include "core/mail/history/event.h"
#include "core/mail/mailbox/mailbox_records.h"

namespace restante::undo {

// What has become of one mail.
struct Story {
  struct Place {
    std::string mailbox;
    mail::Uid uid = 0;
    mail::Flags flags;
  };

  std::optional<mail::BlobId> id;  // None if it was never stored.
  std::string message_id;
  std::string sender;
  std::optional<std::string> subject;      // If the account still has it, or its recovery area.
  std::vector<mail::HistoryEvent> events;  // By time.
  std::vector<Place> places;
  std::optional<WallTime>
      removed;  // If no mailbox has it: when it last entered the recovery area, where it still is.
};

struct Trace {
  static constexpr std::size_t most_stories = 50;

  std::vector<Story> stories;  // The oldest first.
  bool has_more = false;       // Older ones are left out.
};

// `query` is a Message-ID, the queue id of the MTA or of our LMTP answer, or a sender. Mail of which the
// history knows no delivery is found only by its Message-ID, which takes a look at every message.
Result<Trace> trace(mail::Account& account, std::string_view query);

}  // namespace restante::undo
