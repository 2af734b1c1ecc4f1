#include "core/auth/failed_logins.h"

#include <algorithm>

#include "core/coord/whole_read.h"

namespace restante::auth {
namespace {

constexpr Duration longest_gap = 8s;  // Postfix waits 10 seconds for an answer.
constexpr Duration failure_memory = 15min;
constexpr Duration reading_interval = 1s;
constexpr Duration reading_patience = 200ms;
constexpr Duration telling_delay = 250ms;
constexpr std::size_t max_told_events = 1024;

ObjectId failed_logins_object() { return {Pool::index, "~admin", "failed-logins"}; }

Instant turn_after(SharedCounts::Count& count, std::uint64_t free_failures) {
  const Instant now = deadline_in(0s);
  if (count.mark + failure_memory < now) count.value = 0;
  const Instant free = std::max(count.mark, now);
  if (count.value < free_failures) return free;
  return free +
         std::min(Duration(1s) * (1 << std::min<std::uint64_t>(count.value - free_failures, 4)), longest_gap);
}

}  // namespace

Instant FailedLogins::last_turn(const Key& key) {
  Instant turn;
  counts_.update(key.digest, [&](const SharedCounts::Count& count) { turn = count.mark; });
  return turn;
}

Instant FailedLogins::next_turn(const Key& key) {
  Instant turn;
  counts_.update(key.digest,
                 [&](SharedCounts::Count& count) { turn = turn_after(count, key.free_failures); });
  return turn;
}

Instant FailedLogins::count_failure(mail::Context& context, const Key& key) {
  Instant turn;
  counts_.update(key.digest, [&](SharedCounts::Count& count) {
    turn = turn_after(count, key.free_failures);
    count = {count.value + 1, turn};
  });
  tell_others(context, {key, false, context.now()});
  return turn;
}

void FailedLogins::forgive(mail::Context& context, const Key& key) {
  std::uint64_t failures = 0;
  counts_.update(key.digest, [&](SharedCounts::Count& count) { failures = std::exchange(count.value, 0); });
  if (failures > 0) tell_others(context, {key, true, context.now()});
}

void FailedLogins::tell_others(mail::Context& context, Event event) {
  if (context.store().is_exclusive()) return;
  lock_.hold([&] {
    if (own_key_.empty()) own_key_ = codec::sortable(context.ports().random.next());
    if (own_.newest.size() == max_told_events) own_.newest.pop_front();
    own_.newest.push_back(std::move(event));
    ++own_.total;
  });
  context.soon("tell of failed logins", failed_logins_object(), telling_delay,
               [this, &context] { return publish(context); });
}

Result<void> FailedLogins::publish(mail::Context& context) {
  WriteOp op{.object = failed_logins_object(), .durability = Durability::deferred};
  lock_.hold([&] {
    op.keys[own_key_] = codec::encode(own_);
    op.erase_keys = std::exchange(outdated_, {});
  });
  return without_value(context.store().write_one(op));
}

void FailedLogins::hear_from_others(mail::Context& context) {
  bool is_due = !context.store().is_exclusive();
  lock_.hold([&] {
    is_due = is_due && next_reading_ <= deadline_in(0s);
    if (is_due) next_reading_ = deadline_in(1min);  // Unless this one ends sooner.
  });
  if (!is_due) return;
  const auto ended = std::make_shared<restante::Event>();
  context.in_background("hear of failed logins", [this, &context, ended]() -> Result<void> {
    read_others(context);
    lock_.hold([this] { next_reading_ = deadline_in(reading_interval); });
    ended->set();
    return {};
  });
  (void)ended->wait(deadline_in(reading_patience));
}

void FailedLogins::read_others(mail::Context& context) {
  const Result<ObjectView> view =
      coord::read_whole(context.store(), {.object = failed_logins_object(), .scans = {Scan()}});
  if (!view) return;
  std::vector<Event> news;
  lock_.hold([&] {
    std::erase_if(heard_, [&](const auto& it) { return !view->pages.front().entries.contains(it.first); });
    outdated_.clear();
    for (const auto& [key, bytes] : view->pages.front().entries) {
      if (key == own_key_) continue;
      const Events events = codec::decode<Events>(bytes).value_or(Events());
      if (events.newest.empty() || context.is_older(events.newest.back().time, failure_memory))
        outdated_.push_back(key);
      std::uint64_t& heard = heard_[key];
      const auto unheard =
          std::min<std::uint64_t>(events.total - std::min(heard, events.total), events.newest.size());
      news.insert(news.end(), events.newest.end() - static_cast<std::ptrdiff_t>(unheard),
                  events.newest.end());
      heard = std::max(heard, events.total);
    }
  });
  std::ranges::stable_sort(news, {}, &Event::time);
  for (const Event& event : news) replay(context, event);
}

// Its turn began at its own time, which keeps the servers to one line of turns.
void FailedLogins::replay(const mail::Context& context, const Event& event) {
  if (context.is_older(event.time, failure_memory)) return;
  const Instant now = deadline_in(0s);
  const auto age = std::chrono::duration_cast<Duration>(abs(context.now() - event.time));
  counts_.update(event.key.digest, [&](SharedCounts::Count& count) {
    const Duration gap = turn_after(count, event.key.free_failures) - std::max(count.mark, now);
    const Instant turn = std::min(std::max(count.mark, now - age) + gap, now + longest_gap);
    count = {event.forgives ? 0 : count.value + 1, std::max(count.mark, turn)};
  });
}

}  // namespace restante::auth
