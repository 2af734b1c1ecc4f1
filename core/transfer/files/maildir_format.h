#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/mail/mailbox/flags.h"

// What the reader and the writer of Maildirs agree on with Dovecot.
namespace restante::transfer::maildir {

// In a file name, after ":2,". The letters a to z stand for the keywords that `keywords_file` numbers from 0.
inline constexpr std::array<std::pair<char, mail::Flag>, 5> flag_letters{{{'D', mail::Flag::draft},
                                                                          {'F', mail::Flag::flagged},
                                                                          {'R', mail::Flag::answered},
                                                                          {'S', mail::Flag::seen},
                                                                          {'T', mail::Flag::deleted}}};
inline constexpr std::size_t max_keywords = 26;

inline constexpr const char* uids_file = "/dovecot-uidlist";
inline constexpr const char* keywords_file = "/dovecot-keywords";

}  // namespace restante::transfer::maildir
