#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/wire/connection.h"
#include "scenarios/checks/history.h"

namespace restante::scenarios {

// A mail client's side of IMAP. It follows the message numbers as a client has to.
//   Errc::not_found, exists, over_quota, denied  The server refused for good, and the session goes on.
//   Errc::corrupt                                It reported damage, or broke the protocol.
//   any other                                    The command may or may not be done.
class ImapClient : Pinned {
 public:
  using Uids = std::vector<std::uint32_t>;
  struct Fetched {
    FlagMask flags = 0;
    std::string bytes;
  };
  struct Line {
    FlagMask flags() const;
    Result<std::string_view> text_after(std::string_view label, std::string_view ends) const;
    Result<std::uint32_t> number_after(std::string_view label) const;

    std::string text;
    std::string literal;
  };
  using Follower = std::function<Result<void>(const Line&)>;

  static Result<Uids> expand(std::string_view set);
  static Result<std::map<std::uint32_t, Fetched>> messages_in(const std::vector<Line>& answer);  // By UID.
  static Result<std::map<std::uint32_t, Place>> copies_in(
      const std::vector<Line>& answer);  // By the UIDs of their originals.

  static Result<std::unique_ptr<ImapClient>> connect(Network& network, const Endpoint& server,
                                                     std::string_view user, std::string_view secret);
  explicit ImapClient(std::unique_ptr<Stream> stream);

  bool has_ended();  // As far as it shows without waiting.

  // `follower` gets every line as it comes, and takes over the following of the numbers.
  void hand_lines_to(Follower follower) { follower_ = std::move(follower); }
  // All lines of the answer, the tagged one last.
  Result<std::vector<Line>> execute(std::string_view command);
  Result<void> run(std::string_view command);
  Result<void> idle(Duration duration);
  Result<std::set<std::string>> list();
  Result<Place> append(std::string_view mailbox, std::string_view message);
  Result<std::uint32_t> select(std::string_view mailbox);  // Returns its UIDVALIDITY.
  Result<std::map<std::uint32_t, Fetched>> fetch_all();
  // `verb` is COPY or MOVE.
  Result<std::map<std::uint32_t, Place>> transfer(std::string_view verb, const Uids& uids,
                                                  std::string_view to);

 private:
  Result<std::vector<Line>> read_answer(std::string_view command);
  Result<Line> read_line();
  Result<void> follow_numbers(const Line& line);

  wire::Connection connection_;
  Follower follower_;
  Uids uids_;  // By message number; 0 until it is known.
};

}  // namespace restante::scenarios
