#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/script_state.h"

namespace restante::scenarios {

// A mail program's cache of one user's mailboxes. It fetches each message once, and learns all else from what
// the server tells it unasked, or after reconnecting. The judges take its view for a listing like any other.
class Watcher : Pinned {
 public:
  enum Habit : std::uint8_t { qresync = 1, notify = 2 };

  Watcher(ScriptState& shared, User& user) : shared_(shared), user_(user) {}

  Result<void> take(const Step& step);  // Errors are Client's.

 private:
  struct Known {
    std::uint32_t uid = 0;
    History::Listing::Message message;
  };
  struct View {
    std::uint32_t uid_validity = 0;
    std::uint64_t modseq = 0;  // To resume from.
    std::vector<Known> known;  // The first messages, by number.
  };

  Result<void> open(const Step& step);
  Result<void> look(const Step& step);
  Result<void> follow(const ImapClient::Line& line);
  Result<void> follow_modseq(const ImapClient::Line& line);
  Result<void> follow_vanished(const ImapClient::Line& line);
  Result<void> follow_numbered(const ImapClient::Line& line);
  Result<void> follow_fetch(std::uint32_t number, const ImapClient::Line& line);
  View& view() { return views_[opened_by_.box]; }

  ScriptState& shared_;
  User& user_;
  std::map<std::string, View> views_;
  std::unique_ptr<ImapClient> imap_;
  Step opened_by_;
  std::size_t exists_ = 0;
  std::uint64_t expunges_ = 0;
  std::uint64_t highest_fetched_ = 0;  // These two are of the command under way.
  std::optional<std::uint64_t> highest_told_;
};

}  // namespace restante::scenarios
