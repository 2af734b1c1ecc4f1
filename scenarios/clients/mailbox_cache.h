#pragma once

#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/script_state.h"

namespace restante::scenarios {

// What a mail program knows of one mailbox. It fetches each message once, and learns all else from what the
// server tells it, also after reconnecting.
class MailboxCache {
 public:
  struct Known {
    std::uint32_t uid = 0;
    History::Listing::Message message;
    std::uint64_t modseq = 0;
    std::uint64_t flags_told = 0;  // How often.
  };

  MailboxCache(const Letters& letters, User& user) : letters_(letters), user_(user) {}

  // For a SELECT, which is to end in what this returns. Without QRESYNC it starts from nothing.
  std::string begin_selection(bool has_qresync);
  // For every line while the mailbox is selected. A violation if the line contradicts an earlier one.
  Result<void> follow(const ImapClient::Line& line);

  std::uint32_t uid_validity() const { return uid_validity_; }
  std::size_t exists() const { return exists_; }
  const std::vector<Known>& known() const { return known_; }  // The first messages, by number.
  std::uint32_t first_unknown() const { return known_.empty() ? 1 : known_.back().uid + 1; }
  Known* find(std::uint32_t uid);

 private:
  Result<void> follow_modseq(const ImapClient::Line& line);
  Result<void> follow_vanished(const ImapClient::Line& line);
  Result<void> follow_numbered(const ImapClient::Line& line);
  Result<void> follow_fetch(std::uint32_t number, const ImapClient::Line& line);

  const Letters& letters_;
  User& user_;
  std::uint32_t uid_validity_ = 0;
  std::uint64_t modseq_ = 0;  // To resume from.
  std::vector<Known> known_;
  std::size_t exists_ = 0;
  bool has_qresync_ = false;
  std::uint64_t highest_fetched_ = 0;  // These two are of the command under way.
  std::optional<std::uint64_t> highest_told_;
};

}  // namespace restante::scenarios
