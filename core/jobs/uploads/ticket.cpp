#include "core/jobs/uploads/ticket.h"

#include <fmt/core.h>

namespace restante::jobs::uploads {

std::optional<Ticket> Ticket::parse(std::string_view text) {
  const auto account = mail::AccountId::from_hex(take_until(text, '.'));
  const auto id = mail::BlobId::from_hex(take_until(text, '.'));
  const auto size = parse_number<std::uint64_t>(take_until(text, '.'));
  const auto chunk_bytes = parse_number<std::uint32_t>(take_until(text, '.'));
  const auto fence = parse_number<std::uint64_t>(text);
  if (!account || !id || !size || !chunk_bytes || *chunk_bytes == 0 || !fence) return std::nullopt;
  return Ticket{*account, {*id, *size, *chunk_bytes}, *fence};
}

std::string Ticket::text() const {
  return fmt::format("{}.{}.{}.{}.{}", account.hex(), copy.id.hex(), copy.size, copy.chunk_bytes, fence);
}

}  // namespace restante::jobs::uploads
