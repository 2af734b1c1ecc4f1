#include "core/mail/account/tracking.h"

#include <fmt/core.h>

#include "core/chunks/address.h"

namespace restante::mail {
namespace {

constexpr const char* tracking_prefix = "tr/";
constexpr const char* allowance_key = "ta";
constexpr unsigned tracking_pages = 64;  // Of each kind.
constexpr std::size_t entries_per_page = 256;

struct TrackingPage {
  static constexpr codec::Format format{"tracking page", 1};
  static auto fields(auto& self) { return std::tie(self.entries); }

  std::vector<TrackedEntry> entries;
};

struct Allowance {
  static constexpr codec::Format format{"allowance", 1};
  static auto fields(auto& self) { return std::tie(self.day, self.used); }

  std::chrono::sys_days day;
  std::map<Tracked, std::uint32_t> used;
};

std::string prefix_of(Tracked kind) { return fmt::format("{}{}", tracking_prefix, std::to_underlying(kind)); }

Result<void> check_not_closed(const AccountEdit& edit) {
  return edit.header.closed ? edit.check_open() : Result<void>();
}

}  // namespace

Tracking::Tracking(Account& account, Tracked kind, std::string_view key) : account_(account), kind_(kind) {
  const chunks::Address hash = chunks::Address::hash(key);
  hash.view().copy(hash_.data(), hash_.size());
  page_key_ = fmt::format("{}{:02}", prefix_of(kind), hash.shard() % tracking_pages);
}

Result<std::optional<TrackedEntry>> Tracking::find() {
  const KeyValues found = TRY(account_.read({page_key_})).keys;
  if (!found.contains(page_key_)) return std::nullopt;
  for (const TrackedEntry& entry : TRY(codec::decode<TrackingPage>(found.at(page_key_))).entries) {
    if (entry.hash == hash_ && entry.expires > account_.context().now()) return entry;
  }
  return std::nullopt;
}

Result<void> Tracking::update(const Change& change) {
  return account_.update([&](AccountEdit& edit) -> Result<void> {
    TRY(check_not_closed(edit));
    std::vector<TrackedEntry> entries =
        TRY(edit.draft.find<TrackingPage>(page_key_)).value_or(TrackingPage()).entries;
    std::erase_if(entries, [now = edit.context.now()](const TrackedEntry& it) { return it.expires <= now; });
    std::optional<TrackedEntry> entry;
    if (const auto own = std::ranges::find(entries, hash_, &TrackedEntry::hash); own != entries.end()) {
      entry = *own;
      entries.erase(own);
    }
    TRY(change(entry));
    if (entry && entries.size() >= entries_per_page) {
      if (kind_ == Tracked::reply) return fail(Errc::over_quota, "too many senders have had a reply");
      entries.erase(std::ranges::min_element(entries, {}, &TrackedEntry::expires));
    }
    if (entry) entries.push_back(*entry);
    edit.draft.put_uncached(page_key_, TrackingPage{std::move(entries)});
    return {};
  });
}

Result<TrackedEntry> Tracking::claim(Duration period, const BlobId& draft,
                                     const std::optional<BlobId>& spent) {
  TrackedEntry after;
  TRY(update([&](std::optional<TrackedEntry>& entry) -> Result<void> {
    if (!entry || (spent && entry->draft == spent)) entry = {hash_, account_.context().now() + period, draft};
    after = *entry;
    return {};
  }));
  return after;
}

Result<void> Tracking::confirm(const BlobId& draft) {
  return update([&](std::optional<TrackedEntry>& entry) -> Result<void> {
    if (entry && entry->draft == draft) entry->draft.reset();
    return {};
  });
}

Result<void> Tracking::remember(Duration period) {
  return update([&](std::optional<TrackedEntry>& entry) -> Result<void> {
    entry = {hash_, account_.context().now() + period};
    return {};
  });
}

// The day only ever advances, so that servers whose clocks differ do not renew it for each other.
Result<void> take_allowance(Account& account, Tracked kind, std::uint32_t count, std::uint32_t limit) {
  return account.update([&](AccountEdit& edit) -> Result<void> {
    TRY(check_not_closed(edit));
    Allowance allowance = TRY(edit.draft.find<Allowance>(allowance_key)).value_or(Allowance());
    const auto today = std::chrono::floor<std::chrono::days>(edit.context.now());
    if (today > allowance.day || today + std::chrono::days(1) < allowance.day) allowance = {today};
    if (allowance.used[kind] + std::uint64_t{count} > limit)
      return fail(Errc::over_quota, fmt::format("the limit of {} for a day has been reached", limit));
    allowance.used[kind] += count;
    edit.draft.put(allowance_key, allowance);
    return {};
  });
}

Result<void> return_allowance(Account& account, Tracked kind, std::uint32_t count) {
  return account.update([&](AccountEdit& edit) -> Result<void> {
    TRY(check_not_closed(edit));
    Allowance allowance = TRY(edit.draft.find<Allowance>(allowance_key)).value_or(Allowance());
    allowance.used[kind] -= std::min(count, allowance.used[kind]);
    edit.draft.put(allowance_key, allowance);
    return {};
  });
}

Result<TrackingPages> read_tracking(Account& account) {
  TrackingPages pages;
  const ObjectView view = TRY(account.read({}, {{.prefix = tracking_prefix}}));
  for (const auto& [key, bytes] : view.pages.front().entries)
    pages[key] = TRY(codec::decode<TrackingPage>(bytes)).entries;
  return pages;
}

Result<void> add_missing_tracking(Account& account, const TrackingPages& pages) {
  if (pages.empty()) return {};
  return account.update([&](AccountEdit& edit) -> Result<void> {
    TRY(check_not_closed(edit));
    for (const auto& [key, saved] : pages) {
      TrackingPage page = TRY(edit.draft.find<TrackingPage>(key)).value_or(TrackingPage());
      for (const TrackedEntry& entry : saved) {
        // Its draft may have been sent since, or not. In doubt a redirect goes again, and a reply does not.
        if (entry.draft && !key.starts_with(prefix_of(Tracked::reply))) continue;
        if (std::ranges::count(page.entries, entry.hash, &TrackedEntry::hash) == 0)
          page.entries.push_back({entry.hash, entry.expires});
      }
      edit.draft.put_uncached(key, page);
    }
    return {};
  });
}

}  // namespace restante::mail
