#include "core/mail/history/history.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/codec/bytes.h"
#include "core/codec/compression.h"
#include "core/coord/tallied_read.h"
#include "faults/faults.h"
#include "io/text.h"

namespace restante::mail {
namespace {

constexpr const char* archive_key = "h";
constexpr const char* history_pages = "p/";
constexpr const char* recent_key = "er";
constexpr std::size_t max_page_bytes = 64UZ << 20;  // Unpacked.
constexpr std::uint32_t history_pages_at_once = 64;
constexpr std::size_t most_recent = 64;
constexpr Duration quiet_period = 1h;

using Events = std::vector<HistoryEvent>;

struct Archive {
  static constexpr codec::Format format{"history header", 1};
  static auto fields(auto& self) { return std::tie(self.first, self.next, self.bytes, self.taken); }

  // Of its pages. A restore puts older ones before the first.
  std::uint64_t first = 1ULL << 32;
  std::uint64_t next = first;
  std::uint64_t bytes = 0;
  std::set<std::string> taken;  // The keys of archived events that may still be in the account.
};

struct HistoryPage {
  static constexpr codec::Format format{"history page", 1};
  static auto fields(auto& self) { return std::tie(self.frame); }

  std::string frame;
};

struct PageOfEvents {
  static constexpr codec::Format format{"history events", 1};
  static auto fields(auto& self) { return std::tie(self.events); }

  Events events;
};

struct RecentEvents {
  static constexpr codec::Format format{"recent events", 1};
  static auto fields(auto& self) { return std::tie(self.times); }

  std::map<std::uint32_t, WallTime> times;  // By checksum.
};

std::string history_key(std::uint64_t page) { return history_pages + codec::sortable(page); }

HistoryPage pack(Events events) { return {codec::compress(codec::encode(PageOfEvents{std::move(events)}))}; }

Result<Events> unpack(const HistoryPage& page) {
  return TRY(codec::decode<PageOfEvents>(codec::decompress(page.frame, max_page_bytes).value_or(""))).events;
}

Result<Events> events_in(std::string_view stored) { return unpack(TRY(codec::decode<HistoryPage>(stored))); }

// Damaged ones are left to the account's salvage.
Result<Events> read_waiting(Account& account) {
  Events events;
  const ObjectView view = TRY(account.read({}, {{.prefix = waiting_events}}));
  for (const auto& [key, bytes] : view.pages.front().entries) {
    Result<HistoryEvent> event = codec::decode<HistoryEvent>(bytes);
    TRY(tolerate(Errc::corrupt, event));
    if (event) events.push_back(*std::move(event));
  }
  return events;
}

auto by_identity(const Events& events) {
  std::map<std::pair<WallTime, std::uint64_t>, HistoryEvent> sorted;
  for (const HistoryEvent& event : events) sorted.emplace(event.identity(), event);
  return sorted;
}

// The pages never move, so they need not be of one moment.
Result<void> visit_stored_pages(
    Account& account, const std::function<Result<void>(const std::string& key, std::string_view)>& visit) {
  for (ReadOp op{.object = history_object(account.id()),
                 .scans = {{.prefix = history_pages, .limit = history_pages_at_once}}};
       ;) {
    const Result<ObjectView> view = account.context().store().read_one(op);
    if (!view) return tolerate(Errc::not_found, view);
    for (const auto& [key, bytes] : view->pages.front().entries)
      TRY(visit(op.scans.front().after = key, bytes));
    if (!view->pages.front().more) return {};
    TRY(sleep_for(0s));
  }
}

std::unexpected<Error> history_is_missing(const Account& account) {
  return fail(Errc::corrupt, account.id().hex() + "/history is missing");
}

Result<void> edit_archive(Account& account,
                          const std::function<Result<void>(coord::Draft&, Archive&)>& edit) {
  const auto object = account.context().objects().open(history_object(account.id()), {archive_key});
  return object->update([&](coord::Draft& draft) -> Result<void> {
    if (draft.is_new()) {
      const AccountHeader header = TRY(account.read_header());
      if (header.closed) return {};
      TRY(draft.check_current());
      if (header.has_history) return history_is_missing(account);
    }
    Archive archive = TRY(draft.find<Archive>(archive_key)).value_or(Archive());
    const std::string before = codec::encode(archive);
    TRY(edit(draft, archive));
    if (codec::encode(archive) != before) draft.put(archive_key, archive);
    return {};
  });
}

void add_page(coord::Draft& draft, Archive& archive, std::uint64_t number, const HistoryPage& page) {
  archive.bytes += page.frame.size();
  draft.assume(history_key(number), false);
  draft.put_uncached(history_key(number), page);
}

// Returns whether any event stays.
Result<bool> rewrite_page(coord::Draft& draft, Archive& archive, const std::string& key,
                          const std::function<bool(HistoryEvent&)>& amend) {
  const std::optional<HistoryPage> before = TRY(draft.find<HistoryPage>(key));
  if (!before) return false;
  Events staying;
  for (HistoryEvent& event : TRY(unpack(*before))) {
    if (amend(event)) staying.push_back(std::move(event));
  }
  archive.bytes -= before->frame.size();
  if (staying.empty()) {
    draft.erase(key);
    return false;
  }
  const HistoryPage after = pack(std::move(staying));
  archive.bytes += after.frame.size();
  if (after.frame != before->frame) draft.put_uncached(key, after);
  return true;
}

// From the oldest page on, until one keeps an event.
Result<void> drop_oldest(Account& account,
                         const std::function<bool(const Archive&, const HistoryEvent&)>& is_doomed) {
  const FreeingSpace freeing;
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    TRY(edit_archive(account, [&](coord::Draft& draft, Archive& archive) -> Result<void> {
      goes_on = archive.first < archive.next &&
                !TRY(rewrite_page(
                    draft, archive, history_key(archive.first),
                    [&](const HistoryEvent& it) { return !is_doomed(archive, it); }));
      if (goes_on) ++archive.first;
      return {};
    }));
  }
  return {};
}

}  // namespace

std::string key_of(const HistoryEvent& event) {
  return waiting_events + codec::sortable(static_cast<std::uint64_t>(event.time.time_since_epoch().count())) +
         codec::sortable(event.number);
}

std::string bare_message_id(std::string_view value) {
  if (value.contains('<')) take_until(value, '<');
  return std::string(trim(take_until(value, '>')));
}

ObjectId history_object(const AccountId& account) { return {Pool::index, account.hex(), "history"}; }

Result<void> note_event(Account& account, const HistoryEvent& event) {
  return account.update([&](AccountEdit& edit) -> Result<void> {
    edit.note(event);
    return {};
  });
}

Result<void> note_command(Account& account, const std::string& name) {
  TRY(tolerate(Errc::corrupt,
               tolerate(Errc::no_space, note_event(account, {.details = {{"operation", name}}}))));
  return account.context().store().sync();
}

Result<void> note_unless_repeated(Account& account, const HistoryEvent& event) {
  HistoryEvent alike = event;
  alike.actor.session.clear();
  alike.time = {};
  const std::uint32_t checksum = codec::crc32c(codec::encode(alike));
  return account.update([&](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};
    auto times = TRY(edit.draft.find<RecentEvents>(recent_key)).value_or(RecentEvents()).times;
    std::erase_if(times, [&](const auto& it) { return edit.context.is_older(it.second, quiet_period); });
    if (times.contains(checksum)) return {};
    if (times.size() < most_recent) times[checksum] = edit.context.now();
    edit.draft.put(recent_key, RecentEvents{std::move(times)});
    edit.note(event);
    return {};
  });
}

// The waiting events are read first, so one that is archived meanwhile is met twice and not never.
Result<void> visit_history(Account& account, const std::function<void(const HistoryEvent&)>& visit) {
  const Context& context = account.context();
  const bool is_held = TRY(account.read_header()).is_held;
  const auto visit_if_kept = [&](const HistoryEvent& it) {
    if (is_held || context.now() - it.time < context.limits().history_time) visit(it);
  };
  auto waiting = by_identity(TRY(read_waiting(account)));

  Result<void> whole;
  TRY(visit_stored_pages(account, [&](const std::string&, std::string_view bytes) -> Result<void> {
    const Result<Events> events = events_in(bytes);
    if (!events) {
      whole = without_value(events);
      return tolerate(Errc::corrupt, events);
    }
    for (const HistoryEvent& event : *events) {
      waiting.erase(event.identity());
      visit_if_kept(event);
    }
    return {};
  }));
  for (const auto& [identity, event] : waiting) visit_if_kept(event);
  return whole;
}

Result<void> create_history(Account& account) {
  return edit_archive(account, [](coord::Draft& draft, const Archive& archive) -> Result<void> {
    if (draft.is_new()) draft.put(archive_key, archive);
    return {};
  });
}

//   After    Durable                                   A reader sees  Who cleans up
//   1 page   the events in both objects, and as taken  each once      the next one, which skips them
//   2 erase  the events in the page                    the same       nobody
//
// Step 1 reads the events inside its guarded write. So a stalled one brings back nothing that has been
// erased.
Result<void> archive_history(Account& account) {
  const std::uint64_t most = account.context().limits().history_bytes;
  std::set<std::string> taken;
  bool is_too_large = false;
  TRY(edit_archive(account, [&](coord::Draft& draft, Archive& archive) -> Result<void> {
    taken.clear();
    Events events = TRY(read_waiting(account));
    for (const HistoryEvent& event : events) taken.insert(key_of(event));
    std::erase_if(events, [&](const HistoryEvent& it) { return archive.taken.contains(key_of(it)); });
    if (events.size() < taken.size()) faults::probe<"history.events_are_taken">();
    if (events.empty()) return draft.check_current();
    archive.taken = taken;
    add_page(draft, archive, archive.next++, pack(std::move(events)));
    is_too_large = archive.bytes > most;
    return {};
  }));
  if (taken.empty()) return {};

  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};
    TRY(edit.draft.prefetch({taken.begin(), taken.end()}));
    edit.header.has_history = true;
    for (const std::string& key : taken) {
      if (!TRY(edit.draft.find<HistoryEvent>(key))) continue;
      edit.draft.erase(key);
      edit.header.waiting_events -= std::min(edit.header.waiting_events, 1U);
    }
    return {};
  }));
  if (!is_too_large) return {};
  return drop_oldest(account,
                     [&](const Archive& archive, const HistoryEvent&) { return archive.bytes > most; });
}

Result<void> trim_history(Account& account) {
  const WallTime cutoff = account.context().now() - account.context().limits().history_time;
  const Events waiting = TRY(read_waiting(account));
  if (!waiting.empty() && waiting.front().time <= cutoff) TRY(archive_history(account));
  if (const AccountHeader header = TRY(account.read_header()); !header.has_history || header.is_held)
    return {};
  return drop_oldest(account, [&](const Archive&, const HistoryEvent& it) { return it.time <= cutoff; });
}

Result<void> rewrite_history(Account& account, const std::function<bool(HistoryEvent&)>& amend) {
  const FreeingSpace freeing;
  TRY(archive_history(account));
  return visit_stored_pages(account, [&](const std::string& key, std::string_view bytes) -> Result<void> {
    const auto stays = [&](HistoryEvent& event) {
      const std::string before = codec::encode(event);
      return amend(event) && codec::encode(event) == before;
    };
    Events events = TRY(events_in(bytes));
    if (std::ranges::all_of(events, stays)) return {};
    return edit_archive(account, [&](coord::Draft& draft, Archive& archive) {
      return without_value(rewrite_page(draft, archive, key, amend));
    });
  });
}

Result<std::vector<std::string>> read_history_pages(Account& account) {
  auto waiting = by_identity(TRY(read_waiting(account)));
  std::vector<std::string> pages;
  TRY(visit_stored_pages(account, [&](const std::string&, std::string_view bytes) -> Result<void> {
    for (const HistoryEvent& event : TRY(events_in(bytes))) waiting.erase(event.identity());
    pages.emplace_back(bytes);
    return {};
  }));
  Events rest;
  for (auto& [identity, event] : waiting) rest.push_back(std::move(event));
  if (!rest.empty()) pages.push_back(codec::encode(pack(std::move(rest))));
  return pages;
}

// Newest first, so that a restore which is cut short goes on where it was.
Result<void> add_history_pages(Account& account, const std::vector<std::string>& pages) {
  if (pages.empty()) return {};
  std::pair<WallTime, std::uint64_t> oldest(WallTime::max(), 0);
  TRY(visit_history(account, [&](const HistoryEvent& it) { oldest = std::min(oldest, it.identity()); }));
  const WallTime cutoff = TRY(account.read_header()).is_held
                              ? WallTime::min()
                              : account.context().now() - account.context().limits().history_time;
  for (const std::string& page : std::views::reverse(pages)) {
    Events events = TRY(events_in(page));
    std::erase_if(events,
                  [&](const HistoryEvent& it) { return it.identity() >= oldest || it.time <= cutoff; });
    if (events.empty()) continue;
    TRY(edit_archive(account, [&](coord::Draft& draft, Archive& archive) -> Result<void> {
      add_page(draft, archive, --archive.first, pack(events));
      return {};
    }));
    TRY(account.update([](AccountEdit& edit) -> Result<void> {
      edit.header.has_history = !edit.header.closed;
      return {};
    }));
  }
  return {};
}

Result<void> inspect_history(Account& account) {
  const bool must_exist = TRY(account.read_header()).has_history;
  const ObjectId object = history_object(account.id());
  const Result<void> inspected = coord::inspect(account.context().store(), object);
  if (!failed_with(inspected, Errc::not_found)) return inspected;
  return must_exist ? history_is_missing(account) : Result<void>();
}

Result<void> mend_history(Account& account) {
  Context& context = account.context();
  return coord::salvage(
      context.store(), context.ports().random, history_object(account.id()), [](coord::Remains& remains) {
        if (remains.is_whole()) return false;
        Archive archive = remains.find<Archive>(archive_key).value_or(Archive());
        archive.bytes = 0;
        for (const auto& [key, bytes] : remains.values) {
          std::string_view digits = key;
          const auto number =
              take_prefix(digits, history_pages) ? parse_number<std::uint64_t>(digits, 16) : std::nullopt;
          if (!number) continue;
          archive.first = archive.bytes == 0 ? *number : archive.first;
          archive.next = std::max(archive.next, *number + 1);
          archive.bytes += remains.find<HistoryPage>(key).value_or(HistoryPage()).frame.size();
        }
        remains.put(archive_key, archive);
        return true;
      });
}

}  // namespace restante::mail
