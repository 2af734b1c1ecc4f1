#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/random.h"
#include "scenarios/imap_client.h"

namespace restante::scenarios {

// What the clients of one mailbox have asked for and been told, and so what a reader may and must see. It
// knows nothing of how the store works.
//
// Every letter is sent once and every keyword is set once, so a request that got no answer can count as
// done or not done, until someone sees its effect. From then on it counts as acknowledged.
class Ledger {
 public:
  using Moment = std::uint64_t;

  // Each is unlike any other, ends in CRLF, and has lines that begin with dots.
  static std::string write_letter(std::uint64_t number, Random& random);

  void sending(const std::string& letter);
  void acknowledged(const std::string& letter, std::uint32_t uid = 0);
  void bounced(const std::string& letter);
  bool has_bounces() const;

  struct KeywordChange {
    std::uint32_t uid = 0;
    std::string keyword;
    bool present = false;
  };
  // Sets a new keyword on a message that has been seen, or clears one that is there for sure.
  std::optional<KeywordChange> begin_keyword_change(Random& random);
  void acknowledged(const KeywordChange& change);

  // Judges a complete listing, which was asked for at `began`.
  Moment now() { return ++clock_; }
  Result<void> check(Moment began, std::uint32_t uid_validity, const std::vector<FetchedMessage>& listing);

 private:
  static constexpr Moment not_yet = UINT64_MAX;

  struct Request {
    void confirm(Moment moment) { confirmed = std::min(confirmed, moment); }
    Moment made = not_yet;
    Moment confirmed = not_yet;
  };
  struct Keyword {
    Request set;
    Request cleared;
  };
  struct Letter {
    std::string sent;
    Request delivery;
    bool bounced = false;
    std::uint32_t uid = 0;
    std::string stored;  // With its trace fields, as first seen.
    std::map<std::string, Keyword> keywords;
  };

  Result<Letter*> identify(const FetchedMessage& message);
  Result<void> check_keywords(Moment began, Letter& letter, const FetchedMessage& message);

  Moment clock_ = 0;
  std::map<std::string, Letter> letters_;  // By subject.
  std::map<std::uint32_t, Letter*> by_uid_;
  std::optional<std::uint32_t> uid_validity_;
};

}  // namespace restante::scenarios
