#include "core/transfer/listing.h"

#include <algorithm>

namespace restante::transfer {

static_assert(sizeof(ListedMessages::Row) == 40);

std::optional<std::size_t> ListedMessages::index_of(mail::Uid uid) const {
  const auto found =
      std::ranges::partition_point(rows_, [&](const Row& it) { return it.uid != 0 && it.uid < uid; });
  if (found == rows_.end() || found->uid != uid) return std::nullopt;
  return found - rows_.begin();
}

void ListedMessages::push_back(const Listed& listed) {
  rows_.push_back({listed.key, listed.uid, number_of({listed.flags, listed.received.offset}), listed.size,
                   listed.received.utc});
}

void ListedMessages::set_flags(std::size_t index, const mail::Flags& flags) {
  rows_[index].traits = number_of({flags, traits_of(index).zone});
}

void ListedMessages::reorder(const std::vector<std::uint32_t>& indexes) {
  std::deque<Row> rows;
  for (const std::uint32_t index : indexes) rows.push_back(rows_[index]);
  rows_ = std::move(rows);
}

bool ListedMessages::Traits::operator<(const Traits& other) const {
  return std::pair(zone, mail::Flags::fields(flags)) <
         std::pair(other.zone, mail::Flags::fields(other.flags));
}

std::uint32_t ListedMessages::number_of(const Traits& traits) {
  const auto [found, is_new] = numbers_.try_emplace(traits, static_cast<std::uint32_t>(traits_.size()));
  if (is_new) traits_.push_back(traits);
  return found->second;
}

}  // namespace restante::transfer
