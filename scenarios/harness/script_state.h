#pragma once

#include "scenarios/checks/history.h"
#include "scenarios/checks/log_mirror.h"
#include "scenarios/harness/deployment.h"
#include "scenarios/harness/letters.h"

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
struct ScriptState {
  Moment now() { return ++clock; }

  Deployment& deployment;
  std::deque<User> users;
  Letters letters;
  Moment clock = 0;
};

}  // namespace restante::scenarios
