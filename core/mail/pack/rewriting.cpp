#include "core/mail/pack/rewriting.h"

#include <algorithm>

#include "core/mail/pack/pack_writer.h"

namespace restante::mail {
namespace {

constexpr int most_rewritings = 16'384;  // Releases can keep coming.

std::uint64_t live_mail_bytes(const PackRecord& pack) {
  return pack.bytes == 0 ? 0 : pack.plain_bytes * pack.live_bytes / pack.bytes;
}

double dead_share(const PackRecord& pack) {
  return static_cast<double>(pack.dead_bytes()) / static_cast<double>(std::max<std::uint64_t>(pack.bytes, 1));
}

}  // namespace

Result<void> Rewriting::run() {
  Context& context = account_.context();
  PackWriter writer(context, account_.id(), page_, aim_ >= Aim::compact);
  PackedPage page = TRY(read_packed_page(context, account_.id(), page_, false));
  TRY(writer.clean_up(page.work));
  // A draft that was there may have become a pack meanwhile.
  if (page.work.draft != 0) page = TRY(read_packed_page(context, account_.id(), page_, false));
  for (const auto& [id, pack] : page.packs) {
    if (aim_ == Aim::purge && pack.dead_bytes() > 0) to_purge_.insert(id);
  }
  for (int round = 0; round < most_rewritings; ++round) {
    TRY(sleep_for(0s));
    if (round > 0) page = TRY(read_packed_page(context, account_.id(), page_, false));
    const std::vector<PackRecord> sources = choose(page);
    // A rival may have rewritten one, and not yet removed it.
    if (sources.empty())
      return aim_ == Aim::purge ? clear_pack_work(context, account_.id(), page_, page.work) : Result<void>();
    std::uint64_t mail_bytes = 0;
    for (const PackRecord& source : sources) {
      tried_.insert(source.id);
      mail_bytes += live_mail_bytes(source);
    }
    const bool is_quick =
        aim_ == Aim::routine && sources.size() > 1 && mail_bytes < context.limits().pack_bytes / 8;
    done_.unreadable += TRY(writer.rewrite(sources, is_quick)).unreadable;
    done_.packs += sources.size();
    if (progress_) progress_();
  }
  return fail(Errc::busy, "its packs keep changing");
}

// The deadest first, and only as many as it takes: that frees the most for each byte that is written.
std::vector<PackRecord> Rewriting::choose(const PackedPage& page) const {
  std::vector<PackRecord> packs;
  PackRecord sum;
  for (const auto& [id, pack] : page.packs) {
    if (tried_.contains(id)) continue;
    if (to_purge_.contains(id)) return {pack};
    if (pack.is_damaged && aim_ == Aim::compact) return {pack};
    if (pack.is_damaged) continue;
    packs.push_back(pack);
    sum.bytes += pack.bytes;
    sum.live_bytes += pack.live_bytes;
  }
  if (aim_ == Aim::purge || packs.empty()) return {};
  const PackRecord& deadest = *std::ranges::max_element(packs, {}, dead_share);
  if (aim_ == Aim::routine ? sum.is_wasteful() : dead_share(deadest) > 0.05) return {deadest};
  return aim_ == Aim::shortage ? std::vector<PackRecord>() : choose_small(std::move(packs));
}

// The oldest first, so that mail stays in the order of its arrival.
std::vector<PackRecord> Rewriting::choose_small(std::vector<PackRecord> packs) const {
  const Limits& limits = account_.context().limits();
  std::erase_if(packs, [&](const PackRecord& it) {
    return !it.is_quick && live_mail_bytes(it) >= limits.pack_bytes / 2;
  });
  const bool has_quick = std::ranges::any_of(packs, &PackRecord::is_quick);
  if (aim_ == Aim::compact ? packs.size() < 2 && !has_quick : packs.size() < std::max(limits.merge_at, 2U))
    return {};
  std::ranges::sort(packs, {}, [](const PackRecord& it) { return std::pair(it.since, it.id); });
  std::size_t count = 0;
  for (std::uint64_t bytes = 0; count < packs.size(); ++count) {
    bytes += live_mail_bytes(packs[count]);
    if (count >= 2 && bytes > limits.pack_bytes) break;
  }
  packs.resize(count);
  return packs;
}

}  // namespace restante::mail
