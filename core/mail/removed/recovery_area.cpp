#include "core/mail/removed/recovery_area.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/coord/tallied_read.h"
#include "core/mail/format/upgrade.h"
#include "core/mail/history/history.h"
#include "io/text.h"

namespace restante::mail {
namespace {

constexpr const char* page_prefix = "p/";

std::string page_key(std::uint64_t number) { return page_prefix + codec::sortable(number); }
std::string summary_key(std::uint64_t number) { return area_key::summaries + codec::sortable(number); }

PageSummary summarize_page(std::uint64_t number, const RemovedPage& page) {
  PageSummary summary{.number = number,
                      .oldest = WallTime::max(),
                      .newest = WallTime::min(),
                      .record_bytes = codec::encode(page).size()};
  for (const RemovedMail& removed : page.removals) {
    summary.oldest = std::min(summary.oldest, removed.time);
    summary.newest = std::max(summary.newest, removed.time);
    summary.worth = worth_of(removed.keeping.cause);
    if (summary.worth == Worth::move) continue;
    for (const Message& message : removed.messages)
      summary.usage = summary.usage + Usage{message.blob.size, 1};
  }
  return summary;
}

std::unexpected<Error> damaged_area(const Account& account, std::string_view how) {
  return fail(Errc::corrupt, fmt::format("{}/removed {}", account.id().hex(), how));
}

// It may have been created meanwhile, so it is lost only if it is missing after the account has vouched for
// it.
template <class T>
Result<T> unless_area_is_lost(Account& account, const std::function<Result<T>()>& look) {
  if (Result<T> seen = look(); !failed_with(seen, Errc::not_found)) return seen;
  if (!TRY(account.read_header()).has_recovery_area) return Result<T>();
  if (Result<T> seen = look(); !failed_with(seen, Errc::not_found)) return seen;
  if (TRY(account.read_header()).closed) return Result<T>();
  return damaged_area(account, "is missing");
}

Result<ObjectView> read_area_keys(Account& account, std::vector<Scan> scans) {
  return coord::read_tallied(
      account.context().store(),
      {.object = area_object(account.id()), .keys = {area_key::header}, .scans = std::move(scans)});
}

}  // namespace

Worth worth_of(Keeping::Cause cause) {
  if (cause == Keeping::Cause::move) return Worth::move;
  return cause == Keeping::Cause::discard ? Worth::discard : Worth::mail;
}

std::set<AccountId> readers_in(const std::map<AccountId, Rights>& acl) {
  std::set<AccountId> readers;
  for (const auto& [id, rights] : acl) {
    if (rights.has('r')) readers.insert(id);
  }
  return readers;
}

Result<AreaState> read_area(Account& account) {
  return unless_area_is_lost<AreaState>(account, [&]() -> Result<AreaState> {
    ObjectView view =
        TRY(read_area_keys(account, {{.prefix = area_key::summaries}, {.prefix = area_key::drops}}));
    AreaState state;
    state.header = TRY(codec::decode<AreaHeader>(view.keys[area_key::header]));
    state.pages = TRY(codec::decode_all<PageSummary>(view.pages[0].entries));
    state.drops = TRY(codec::decode_all<Drop>(view.pages[1].entries));
    return state;
  });
}

Result<AreaHeader> read_area_header(Account& account) {
  return unless_area_is_lost<AreaHeader>(account, [&]() -> Result<AreaHeader> {
    return codec::decode<AreaHeader>(TRY(read_area_keys(account, {})).keys[area_key::header]);
  });
}

// Its summary vouches for it. The tally could too, but only by a scan of all pages.
Result<RemovedPage> read_removed_page(Account& account, std::uint64_t number) {
  return unless_area_is_lost<RemovedPage>(account, [&]() -> Result<RemovedPage> {
    KeyValues found =
        TRY(account.context().store().read_one(
                {.object = area_object(account.id()), .keys = {page_key(number), summary_key(number)}}))
            .keys;
    return found.empty() ? RemovedPage() : codec::decode<RemovedPage>(found[page_key(number)]);
  });
}

Result<AreaState> visit_removed(Account& account, const RemovedVisitor& visit) {
  AreaState state = TRY(read_area(account));
  for (const PageSummary& summary : state.pages) {
    RemovedPage page = TRY(read_removed_page(account, summary.number));
    for (RemovedMail& removed : page.removals) TRY(visit(summary.number, removed));
  }
  return state;
}

Result<std::optional<PageSummary>> AreaEdit::find_summary(std::uint64_t number) {
  return draft.find<PageSummary>(summary_key(number));
}

Result<RemovedPage> AreaEdit::get_page(std::uint64_t number) {
  Result<RemovedPage> page = draft.get<RemovedPage>(page_key(number));
  return failed_with(page, Errc::not_found) ? damaged_area(account, "has lost a page") : std::move(page);
}

void AreaEdit::replace_page(std::uint64_t number, const std::optional<PageSummary>& before,
                            const RemovedPage& page) {
  for (const std::string& key : {page_key(number), summary_key(number)}) {
    draft.assume(key, before.has_value());
    if (page.removals.empty()) draft.erase(key);
  }
  if (before) {
    header.usage = header.usage - before->usage;
    header.record_bytes -= before->record_bytes;
  }
  if (page.removals.empty()) {
    std::erase_if(header.last_pages, [&](const auto& it) { return it.second == number; });
    return;
  }
  const PageSummary after = summarize_page(number, page);
  header.usage = header.usage + after.usage;
  header.record_bytes += after.record_bytes;
  draft.put_uncached(page_key(number), page);
  draft.put(summary_key(number), after);
}

// The entry comes before the write that notes it. A worker that finds it early fences that write.
Result<void> AreaEdit::enqueue(WallTime time) {
  const auto [due, generation] = header.queued.emplace(time, account.context().ports().random.next());
  return removed_queue(account.context()).add({due, account.id().hex(), generation});
}

Result<void> edit_area(Account& account, const std::function<Result<void>(AreaEdit&)>& edit) {
  const auto object = account.context().objects().open(area_object(account.id()), {area_key::header});
  return object->update([&](coord::Draft& draft) -> Result<void> {
    const std::optional<AreaHeader> before = TRY(draft.find<AreaHeader>(area_key::header));
    if (!before) {
      TRY(draft.check_current());
      return TRY(account.read_header()).closed ? fail(Errc::no_account, "the account is gone")
                                               : damaged_area(account, "is missing");
    }
    AreaEdit making{account, draft, *before};
    TRY(edit(making));
    if (codec::encode(making.header) != codec::encode(*before)) draft.put(area_key::header, making.header);
    return {};
  });
}

// A full Ceph pool creates no object, so those that a handover and an erase write to are made beforehand.
Result<void> create_area(Account& account) {
  Context& context = account.context();
  const coord::DueQueue::Entry passing{.id = account.id().hex()};
  TRY(removed_queue(context).remove(passing));
  TRY(tolerate(Errc::corrupt, create_history(account)));
  TRY(context.objects()
          .open(area_object(account.id()), {area_key::header})
          ->update([&](coord::Draft& draft) -> Result<void> {
            if (!draft.is_new()) return {};
            // A lost one must not pass for an empty one.
            if (const AccountHeader header = TRY(account.read_header());
                header.has_recovery_area || header.closed)
              return draft.check_current();
            draft.put(area_key::header, AreaHeader());
            return {};
          }));
  return account.update([](AccountEdit& edit) -> Result<void> {
    if (!edit.header.closed) edit.header.has_recovery_area = true;
    return {};
  });
}

coord::DueQueue removed_queue(Context& context) {
  return {context.store(), directory_head().space, "removed"};
}

ObjectId area_object(const AccountId& account) { return {Pool::index, account.hex(), "removed"}; }

Result<void> inspect_area(Account& account) {
  return unless_area_is_lost<void>(
      account, [&] { return coord::inspect(account.context().store(), area_object(account.id())); });
}

Result<void> salvage_area(Account& account) {
  Context& context = account.context();
  const bool is_held = TRY(account.read_header()).is_held;
  return coord::salvage(
      context.store(), context.ports().random, area_object(account.id()), [&](coord::Remains& remains) {
        if (remains.is_whole()) return false;
        // Numbers that the lost header has given out must not recur.
        const std::uint64_t later = context.ports().random.between(1ULL << 32, 1ULL << 48);
        AreaHeader header = remains.find<AreaHeader>(area_key::header)
                                .value_or(AreaHeader{.next_page = later, .drops = later, .is_held = is_held});
        ++header.drops;
        header.usage = {};
        header.record_bytes = 0;
        header.last_pages.clear();
        remains.erase_under(area_key::summaries);
        std::vector<PageSummary> summaries;
        for (const auto& [key, bytes] : remains.values) {
          std::string_view digits = key;
          const auto number =
              take_prefix(digits, page_prefix) ? parse_number<std::uint64_t>(digits, 16) : std::nullopt;
          if (number)
            summaries.push_back(
                summarize_page(*number, remains.find<RemovedPage>(key).value_or(RemovedPage())));
        }
        for (const PageSummary& summary : summaries) {
          remains.put(summary_key(summary.number), summary);
          header.next_page = std::max(header.next_page, summary.number + 1);
          header.usage = header.usage + summary.usage;
          header.record_bytes += summary.record_bytes;
        }
        remains.put(area_key::header, header);
        return true;
      });
}

}  // namespace restante::mail
