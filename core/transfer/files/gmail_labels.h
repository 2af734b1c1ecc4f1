#pragma once

#include <array>

#include "core/transfer/listing.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// The labels of one folder of a Google Takeout. Those for unread and starred mail are in the account's
// language, and look like the user's own in any other. So they mean nothing until the whole folder has shown
// its language.
class GmailLabels {
 public:
  explicit GmailLabels(const Scratch& scratch) : noted_(scratch) {}

  // Of the message at that position of the listing, by rising position. `field` is X-Gmail-Labels. Unless
  // `tells_state`, a mail program has kept the message's flags since.
  Result<void> note(std::uint64_t position, std::string_view field, bool tells_state);
  // Adds flags and keywords. `place` is for the report.
  Result<void> apply_to(Spool<Listed>& messages, const std::string& place, Report& report) const;

 private:
  struct Noted {
    static auto fields(auto& self) { return std::tie(self.position, self.labels, self.tells_state); }

    std::uint64_t position = 0;
    std::vector<std::string> labels;
    bool tells_state = false;
  };

  Spool<Noted> noted_;
  std::map<std::size_t, std::uint64_t>
      votes_;  // For each language, the messages that have one of its labels.
};

}  // namespace restante::transfer
