#pragma once

#include "core/access/query/find.h"

namespace restante::access {

// As RFC 5256 and RFC 5957 define them.
struct SortKey {
  // From `date` on, they need the message's summary.
  enum class By : std::uint8_t {
    relevancy,
    arrival,
    size,
    date,
    subject,
    from,
    to,
    cc,
    display_from,
    display_to
  };

  By by = By::arrival;
  bool is_reversed = false;
};

// Of what find_messages() gave. Ties stay in the order of their UIDs. It reads no payload.
Result<std::vector<Hit>> sort_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits,
                                   std::span<const SortKey> order);

}  // namespace restante::access
