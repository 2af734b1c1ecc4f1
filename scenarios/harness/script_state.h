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
  // What the clients believe of the mailboxes, to choose among them. No judge relies on it.
  std::set<std::string> existing{lasting_mailboxes.begin(), lasting_mailboxes.end()};
  std::set<std::string> stocked;                                        // With mail.
  std::map<std::pair<Place, std::uint64_t>, FlagMask> flags_at_modseq;  // As any client has been told them.
  LogMirror mirror;
  Span purge{.asked = unanswered};
};

// What the clients of a script share.
struct ScriptState {
  Moment now() { return ++clock; }
  // The one that the step names, or else the next, which it then names.
  std::uint64_t write_letter(Step& step) {
    step.letters = {letters.write(step.letters.empty() ? 0 : *step.letters.begin())};
    return *step.letters.begin();
  }

  Deployment& deployment;
  std::deque<User> users;
  Letters letters;
  Moment clock = 0;
};

}  // namespace restante::scenarios
