#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/mail/blob/blob.h"

namespace restante::jobs::uploads {

// All that a cleaner must know of an upload. As text it is the id of the queue entry, so an entry leads to
// the chunks even when there is no record.
struct Ticket {
  static std::optional<Ticket> parse(std::string_view text);
  std::string text() const;

  mail::AccountId account;
  mail::Blob copy;
  std::uint64_t fence = 0;  // The account's, as the writer read it before it added the entry.
};

}  // namespace restante::jobs::uploads
