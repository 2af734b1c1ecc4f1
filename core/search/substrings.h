#pragma once

#include "core/search/consult.h"
#include "core/search/scan.h"

namespace restante::search {

// What is known of a key without reading a message. The operators combine verdicts as AND, OR and NOT do
// keys.
struct Verdict {
  Verdict operator&(const Verdict& other) const { return {sure & other.sure, possible & other.possible}; }
  Verdict operator|(const Verdict& other) const { return {sure | other.sure, possible | other.possible}; }
  Verdict operator!() const { return {mail::UidSet::from(1) - possible, mail::UidSet::from(1) - sure}; }

  std::optional<bool> on(mail::Uid uid) const {
    if (sure.contains(uid)) return true;
    return possible.contains(uid) ? std::nullopt : std::optional(false);
  }

  mail::UidSet sure;
  mail::UidSet possible = mail::UidSet::from(1);  // With the sure ones.
};

// One for each key. Scan would say the same of every message that they decide, unless the index filters
// identifiers.
Result<std::vector<Verdict>> look_up(Service& service, const Range& range, std::span<const TextKey> keys);

}  // namespace restante::search
