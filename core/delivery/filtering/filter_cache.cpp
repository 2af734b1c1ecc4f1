#include "core/delivery/filtering/filter_cache.h"

#include "core/delivery/service.h"

namespace restante::delivery {
namespace {
constexpr std::size_t most_cached_bytes = 64UZ << 20;
}

std::shared_ptr<FilterCache> make_filter_cache() { return std::make_shared<FilterCache>(); }

std::shared_ptr<AccountFilters> FilterCache::find(const mail::AccountId& account,
                                                  const mail::AccountHeader& header) {
  Entry* entry = entries_.use(account);
  if (entry == nullptr) entry = &entries_.add(account, {});
  if (!entry->filters || !entry->filters->is_for(header))
    entry->filters = std::make_shared<AccountFilters>(
        AccountFilters{header.log_epoch, header.filing, header.active_script});
  return entry->filters;
}

void FilterCache::recount(const mail::AccountId& account) {
  if (Entry* entry = entries_.use(account)) {
    bytes_ = bytes_ - entry->counted + entry->filters->bytes;
    entry->counted = entry->filters->bytes;
  }
  while (bytes_ > most_cached_bytes && entries_.size() > 1) {
    bytes_ -= entries_.oldest().second.counted;
    entries_.evict_oldest();
  }
}

}  // namespace restante::delivery
