#include "core/coord/watch_hub.h"

namespace restante::coord {

struct WatchHub::Watched {
  void wake() {
    ++wake_ups;
    woken.wake_all();
    for (Doorbell* bell : followers) {
      if (bell != nullptr) bell->ring();
    }
  }

  ObjectId object;
  std::unique_ptr<Watch> watch;
  bool is_broken = false;
  Duration retry{};
  std::optional<Schedule::iterator> visit;
  std::list<Doorbell*> followers;
  std::uint64_t wake_ups = 0;
  WaitQueue woken;
};

WatchHub::Follower::Follower(WatchHub& hub, const ObjectId& object, Doorbell* bell) {
  const auto [entry, is_first] = hub.watched_.try_emplace(object, std::make_shared<Watched>());
  watched_ = entry->second;
  seen_ = watched_->wake_ups;
  place_ = watched_->followers.insert(watched_->followers.end(), bell);
  if (!is_first) return;
  watched_->object = object;
  hub.schedule(watched_, {});
  if (!std::exchange(hub.is_kept_, true)) hub.tasks_.spawn([&hub] { hub.keep_watches(); });
}

WatchHub::Follower::~Follower() { watched_->followers.erase(place_); }

Result<void> WatchHub::Follower::next(Instant deadline) {
  TRY(watched_->woken.wait_until([this] { return watched_->wake_ups != seen_; }, deadline));
  seen_ = watched_->wake_ups;
  return {};
}

bool WatchHub::Follower::take_wake_up() {
  return std::exchange(seen_, watched_->wake_ups) != watched_->wake_ups;
}

void WatchHub::schedule(const std::shared_ptr<Watched>& watched, Instant time) {
  if (watched->visit) visits_.erase(*watched->visit);
  watched->visit = visits_.emplace(time, watched);
  if (*watched->visit == visits_.begin()) rescheduled_.wake_all();
}

void WatchHub::keep_watches() {
  while (!watched_.empty() && !is_cancelled()) {
    if (const Instant next = visits_.empty() ? never : visits_.begin()->first; next > deadline_in(0s)) {
      (void)rescheduled_.wait(next);
    } else {
      visit(visits_.extract(visits_.begin()).mapped());
      yield();
    }
  }
  for (const auto& [time, watched] : std::exchange(visits_, {})) watched->watch.reset();
  watched_.clear();
  is_kept_ = false;
}

// A watch outlasts its last follower by up to a poll, which spares a client that comes and goes the setting
// up.
void WatchHub::visit(const std::shared_ptr<Watched>& watched) {
  watched->visit.reset();
  if (std::exchange(watched->is_broken, false) || watched->followers.empty()) watched->watch.reset();
  if (watched->followers.empty()) {
    watched_.erase(watched->object);
  } else if (watched->watch) {
    schedule(watched, deadline_in(poll_));
    watched->wake();
  } else {
    tasks_.spawn([this, watched] { set_up(watched); });
  }
}

void WatchHub::set_up(const std::shared_ptr<Watched>& watched) {
  Result<std::unique_ptr<Watch>> made = store_.watch(watched->object);
  if (is_cancelled()) return;
  watched->wake();
  watched->retry = made ? 0s : std::clamp(2 * watched->retry, poll_ / 64, poll_);
  if (!made) return schedule(watched, deadline_in(watched->retry));

  const auto listener = [this, weak = std::weak_ptr(watched)](bool is_broken) {
    const std::shared_ptr<Watched> it = weak.lock();
    it->is_broken = is_broken;
    if (is_broken) schedule(it, {});
    it->wake();
  };
  if ((*made)->forward_to(listener)) {
    watched->watch = *std::move(made);
    return schedule(watched, watched->is_broken ? Instant() : deadline_in(poll_));
  }
  while (!watched->followers.empty() && tolerate(Errc::timed_out, (*made)->next(deadline_in(poll_))))
    watched->wake();
  if (!is_cancelled()) schedule(watched, {});
}

}  // namespace restante::coord
