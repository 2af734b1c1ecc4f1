#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/mail/mailbox/flags.h"

namespace restante::scenarios {

// All that is known of one letter for a user who has a script, and whether that is what the script asks for.
struct FilteredLetter {
  enum class Rule : std::uint8_t { keep, copies, redirect, forward, list, reject };

  struct Copy {
    std::string mailbox;
    std::optional<mail::Flags> flags;  // None for one that a POP3 client has removed.
  };

  // Each version of the script leaves its number in flags and addresses.
  static std::string script(std::uint32_t version, bool drops_duplicates);
  static std::string redirect_address(std::uint64_t letter, std::uint32_t version);
  std::string fields(std::uint64_t letter) const;  // That make the script choose the rule.

  Result<void> judge(std::uint64_t letter) const;

  Rule rule = Rule::keep;
  std::string sender;
  std::set<std::uint32_t>
      outdated;                  // Versions that had been replaced before it was first sent. 0 is no script.
  std::optional<bool> had_list;  // Whether there was a mailbox "Lists", if that was so all the while.
  std::uint32_t attempts = 0;
  unsigned answer = 0;

  std::vector<Copy> copies;
  std::map<std::uint32_t, std::uint32_t> redirects;  // How many have been queued, by version.
  bool is_relayed = false;
};

}  // namespace restante::scenarios
