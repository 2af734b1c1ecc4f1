#include "core/mail/removed/expiry.h"

#include <algorithm>

#include "core/mail/removed/legal_hold.h"
#include "faults/faults.h"

namespace restante::mail {
namespace {

Result<void> finish_drop(Account& account, const Drop& drop) {
  TRY(release_holders(account.context(), account.id(), drop.holdings));
  return edit_area(account, [&](AreaEdit& edit) -> Result<void> {
    if (TRY(edit.draft.find<Drop>(area_key::of_drop(drop.number))))
      edit.draft.erase(area_key::of_drop(drop.number));
    return {};
  });
}

// Returns whether it has taken anything.
bool take_doomed(RemovedMail& removed, const Doomed& is_doomed, Drop& drop) {
  const std::size_t before = drop.holdings.size();
  const bool takes_folder = removed.folder && is_doomed(removed, nullptr);
  std::vector<Message> staying;
  for (const Message& message : removed.messages)
    is_doomed(removed, &message) ? drop.holdings.push_back(message.holding()) : staying.push_back(message);
  removed.messages = std::move(staying);
  if (takes_folder) removed.folder.reset();
  return takes_folder || drop.holdings.size() > before;
}

bool is_pinned(const AreaHeader& header, const PageSummary& page) {
  return header.is_held && page.worth != Worth::move;
}

enum class Reason : std::uint8_t { erased, given_up };

Result<void> drop_from_page(Account& account, std::uint64_t number, const Doomed& is_doomed, Reason reason) {
  const FreeingSpace freeing;
  Drop drop;
  TRY(edit_area(account, [&](AreaEdit& edit) -> Result<void> {
    drop = {edit.header.drops};
    const std::optional<PageSummary> summary = TRY(edit.find_summary(number));
    if (!summary) return {};
    if (is_pinned(edit.header, *summary)) return under_legal_hold();

    RemovedPage page = TRY(edit.get_page(number));
    std::optional<WallTime> newest;
    for (RemovedMail& removed : page.removals) {
      if (take_doomed(removed, is_doomed, drop))
        newest = std::max(newest.value_or(removed.time), removed.time);
    }
    if (!newest) return {};
    std::erase_if(page.removals, [](const RemovedMail& it) { return it.messages.empty() && !it.folder; });
    edit.replace_page(number, summary, page);
    ++edit.header.drops;
    if (reason == Reason::given_up) {
      WallTime& until = edit.header.given_up_until[summary->worth];
      until = std::max(until, *newest);
    }
    if (drop.holdings.empty()) return {};
    edit.draft.assume(area_key::of_drop(drop.number), false);
    edit.draft.put_uncached(area_key::of_drop(drop.number), drop);
    return {};
  }));
  return drop.holdings.empty() ? Result<void>() : finish_drop(account, drop);
}

// As it was summarized: what has joined it since is newer.
Result<void> give_up_page(Account& account, const PageSummary& page) {
  return drop_from_page(
      account, page.number, [&](const RemovedMail& it, const Message*) { return it.time <= page.newest; },
      Reason::given_up);
}

Result<void> finish_drops(Account& account, const AreaState& state) {
  for (const Drop& drop : state.drops) {
    faults::probe<"undo.drop_is_finished_by_another">();
    TRY(finish_drop(account, drop));
  }
  return {};
}

// When the next page expires. A drop that is under way is due at once, in case that its writer dies.
Result<std::optional<WallTime>> next_expiry(AreaEdit& edit) {
  std::optional<WallTime> next;
  for (const PageSummary& page : TRY(edit.draft.list<PageSummary>(area_key::summaries))) {
    if (!is_pinned(edit.header, page)) next = std::min(next.value_or(page.newest), page.newest);
  }
  return TRY(edit.draft.list<Drop>(area_key::drops)).empty() ? next : WallTime();
}

}  // namespace

Result<void> erase_removed(Account& account, std::uint64_t page, const Doomed& is_doomed) {
  return drop_from_page(account, page, is_doomed, Reason::erased);
}

Result<void> keep_within_bounds(Account& account, const AreaHeader& header) {
  const Limits& limits = account.context().limits();
  const std::uint64_t quota =
      std::min<std::uint64_t>(TRY(account.recall_header()).quota.bytes, UINT64_MAX / 2);
  const std::uint64_t most_bytes =
      quota == 0 || header.is_held ? UINT64_MAX : std::max(2 * quota, limits.removed_mail_bytes);
  if (header.record_bytes <= limits.removed_record_bytes && header.usage.bytes <= most_bytes) return {};

  faults::probe<"undo.area_passes_its_bound">();
  AreaState state = TRY(read_area(account));
  std::ranges::stable_sort(state.pages, {},
                           [](const PageSummary& it) { return std::pair(it.worth, it.newest); });
  std::vector<PageSummary> moves;  // That stay.
  WallTime mail_until = WallTime::min();
  for (const PageSummary& page : state.pages) {
    const bool has_too_much_mail = page.worth != Worth::move && state.header.usage.bytes > most_bytes;
    if (state.header.record_bytes <= limits.removed_record_bytes && !has_too_much_mail) {
      if (page.worth == Worth::move) moves.push_back(page);
      continue;
    }
    if (is_pinned(state.header, page)) break;
    TRY(tolerate(Errc::denied, give_up_page(account, page)));
    state.header.record_bytes -= page.record_bytes;
    state.header.usage = state.header.usage - page.usage;
    if (page.worth == Worth::mail) mail_until = page.newest;
  }
  // The moves before it still hold the bytes of that mail.
  for (PageSummary& page : moves) {
    page.newest = std::min(page.newest, mail_until);
    if (page.oldest <= page.newest) TRY(give_up_page(account, page));
  }
  return {};
}

Result<std::uint64_t> expire_removed(Context& context, const coord::DueQueue::Entry& entry, WallTime cutoff) {
  const FreeingSpace freeing;
  Account account(context, AccountId::from_hex(entry.id).value_or(AccountId()));
  std::uint64_t freed = 0;
  bool is_current = false;
  const auto expire = [&]() -> Result<void> {
    const AreaState state = TRY(read_area(account));
    TRY(finish_drops(account, state));
    for (const PageSummary& page : state.pages) {
      if (page.newest > cutoff || is_pinned(state.header, page)) continue;
      TRY(give_up_page(account, page));
      freed += page.usage.bytes + page.record_bytes;
    }
    return edit_area(account, [&](AreaEdit& edit) -> Result<void> {
      const std::optional<WallTime> next = TRY(next_expiry(edit));
      if (!next) edit.header.queued.reset();
      if (next && (!edit.header.queued || edit.header.queued->first != *next)) TRY(edit.enqueue(*next));
      is_current = edit.header.queued == std::pair(entry.due, entry.generation);
      edit.draft.force_write();
      return {};
    });
  };
  TRY(tolerate(Errc::no_account, expire()));
  if (!is_current) TRY(removed_queue(context).remove(entry));
  return freed;
}

Result<void> tidy_area(Account& account) {
  const FreeingSpace freeing;
  const AreaState state = TRY(read_area(account));
  TRY(finish_drops(account, state));
  if (state.pages.empty()) return {};
  return edit_area(account, [&](AreaEdit& edit) -> Result<void> {
    const std::optional<WallTime> next = TRY(next_expiry(edit));
    if (!next) return {};
    if (!edit.header.queued || edit.header.queued->first > *next) return edit.enqueue(*next);
    return removed_queue(account.context())
        .add({edit.header.queued->first, account.id().hex(), edit.header.queued->second});
  });
}

}  // namespace restante::mail
