#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace restante::sieve {

// A script past these does not compile.
inline constexpr std::size_t max_script_bytes = 1UZ << 20;
inline constexpr std::size_t max_script_items = 100'000;  // Commands, tests, arguments and strings.
inline constexpr std::size_t max_nesting = 32;            // Of blocks, and of tests.
inline constexpr std::size_t max_loop_nesting = 4;
// A run past these fails.
inline constexpr std::size_t max_include_depth = 10;
inline constexpr std::size_t max_includes = 255;
inline constexpr std::size_t max_variables = 255;  // Of one script, and global ones.
inline constexpr std::size_t max_actions = 32;
// What is longer is cut short, since a sender must not be able to make a script fail by it.
inline constexpr std::size_t max_header_bytes = 1UZ << 20;
inline constexpr std::size_t max_added_field_bytes = 2048;

// Where a spam or virus filter has left its verdict (RFC 5235).
struct Score {
  struct Place {
    std::string field;
    std::string pattern;  // Its first group is what counts. Without one, the whole value does.
  };

  Place verdict;  // Without a field, no mail counts as tested.
  bool counts_characters = false;
  double highest = 5;                          // The verdict that means certainty,
  Place highest_place;                         // unless the mail has that here.
  std::map<std::string, std::uint32_t> words;  // If there are any, the result for each verdict.
};

// The envelope's sender for mail that a script sends.
struct Sender {
  enum class Kind : std::uint8_t { original, recipient, original_recipient, account, fixed };

  Kind kind = Kind::original;
  std::string address;  // A fixed one, which can be empty.
};

struct Options {
  std::string detail_delimiters = "+";
  std::string original_recipient_field;  // In which the MTA leaves the address from before its aliases.
  std::uint32_t redirects_per_mail = 4;
  std::uint32_t notified_per_mail = 8;  // Recipients of notifications.
  Sender redirect_sender;
  std::optional<Sender> notify_sender;  // Without one, it is the notification's From.
  std::chrono::seconds shortest_vacation{60};
  bool vacation_needs_address = true;            // The user's, among the recipients in the header.
  bool vacation_for_original_recipient = false;  // Whether that counts as the user's.
  bool vacation_from_recipient = false;
  // Of a reply whose script gives none, with "{subject}" for the message's; and if that has none either.
  std::string vacation_subject = "Auto: {subject}";
  std::string vacation_plain_subject = "Automated reply";
  bool vacation_names_author = false;  // In its To, where the envelope's sender may be a rewritten one.
  std::uint32_t subject_characters = 256;
  std::uint32_t variable_bytes = 4096;  // A longer value is cut short, as RFC 5229 demands.
  std::vector<std::string> fields_not_added;
  std::vector<std::string> fields_not_deleted;
  Score spam;
  Score virus;
};

}  // namespace restante::sieve
