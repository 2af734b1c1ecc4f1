#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/wire/connection.h"

namespace restante::scenarios {

struct FetchedMessage {
  std::uint32_t uid = 0;
  std::set<std::string> flags;
  std::string bytes;
};

// A mail client's side of IMAP. After an error the connection is of no more use.
//   Errc::unavailable  The server reported a temporary failure.
//   Errc::over_quota, denied   It refused for good.
//   Errc::corrupt      It reported damage, or broke the protocol.
class ImapClient : Pinned {
 public:
  // Logs in and selects INBOX.
  static Result<std::unique_ptr<ImapClient>> connect(Network& network, const Endpoint& server,
                                                     std::string_view user, std::string_view password);
  explicit ImapClient(std::unique_ptr<Stream> stream);

  std::uint32_t uid_validity() const { return uid_validity_; }
  Result<std::vector<FetchedMessage>> fetch_all();
  Result<std::uint32_t> append(std::string_view message);  // Returns its UID.
  Result<void> store(std::uint32_t uid, std::string_view keyword, bool present);

 private:
  struct Line {
    std::string text;
    std::string literal;
  };

  // All lines of the answer, the tagged one last.
  Result<std::vector<Line>> execute(std::string_view command);
  Result<Line> read_line();

  wire::Connection connection_;
  std::uint32_t uid_validity_ = 0;
};

}  // namespace restante::scenarios
