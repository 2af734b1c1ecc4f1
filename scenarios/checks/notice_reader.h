#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/mail/context.h"
#include "core/mail/ids.h"
#include "scenarios/harness/letters.h"

namespace restante::scenarios {

// A user whose INBOX gets only notices, each of which hands a letter back.
class NoticeReader {
 public:
  using Choice = std::function<Result<bool>(std::uint64_t letter)>;

  explicit NoticeReader(const Letters& letters) : letters_(letters) {}

  // Reads them all, and expunges the chosen ones. A violation for one that lacks its whole letter.
  Result<void> read(mail::Context& context, const mail::AccountId& account, const Choice& expunges);
  // How many notices of this letter it has ever seen.
  std::size_t count(std::uint64_t letter) const {
    return seen_.contains(letter) ? seen_.at(letter).size() : 0;
  }

 private:
  const Letters& letters_;
  std::map<std::uint64_t, std::set<mail::Uid>> seen_;
};

}  // namespace restante::scenarios
