#pragma once

#include "scenarios/history.h"
#include "scenarios/letters.h"
#include "scenarios/log_mirror.h"
#include "scenarios/stage.h"

namespace restante::scenarios {

inline constexpr const char* password = "secret";

struct User {
  std::string name;
  mail::AccountId account;
  History history;
  // By UIDVALIDITY: the UIDs and letters of the latest listing, from which all clients pick.
  std::map<std::uint32_t, std::vector<std::pair<std::uint32_t, std::uint64_t>>> last_seen;
  LogMirror mirror;
  Span purge{.asked = unanswered};
};

// What the clients of a script share.
struct Cast {
  Moment now() { return ++clock; }

  Stage& stage;
  std::deque<User> users;
  Letters letters;
  Moment clock = 0;
};

}  // namespace restante::scenarios
