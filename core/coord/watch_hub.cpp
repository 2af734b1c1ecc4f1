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
  hub.tasks_.spawn([&hub, object, watched = watched_] {
    hub.keep_watch(object, *watched);
    hub.watched_.erase(object);
  });
}

WatchHub::Follower::~Follower() { watched_->followers.erase(place_); }

Result<void> WatchHub::Follower::next(Instant deadline) {
  TRY(watched_->woken.wait_until([this] { return watched_->wake_ups != seen_; }, deadline));
  seen_ = watched_->wake_ups;
  return {};
}

// Outlasts its last follower by up to a poll, which spares a client that comes and goes the setting up.
void WatchHub::keep_watch(const ObjectId& object, Watched& watched) {
  std::unique_ptr<Watch> watch;
  for (Duration retry = poll_ / 64; !watched.followers.empty() && !is_cancelled(); watched.wake()) {
    if (watch) {
      if (!tolerate(Errc::timed_out, watch->next(deadline_in(poll_)))) watch.reset();
    } else if (Result<std::unique_ptr<Watch>> made = store_.watch(object)) {
      watch = *std::move(made);
      retry = poll_ / 64;
    } else {
      (void)sleep_for(std::exchange(retry, std::min(2 * retry, poll_)));
    }
  }
}

}  // namespace restante::coord
