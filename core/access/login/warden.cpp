#include "core/access/login/warden.h"

#include "core/access/login/sign_in.h"

namespace restante::access {

Warden::Ward::Ward(Warden& warden, const ObjectId& signal, Login& login)
    : warden_(warden),
      group_(warden.groups_.try_emplace(signal, warden.context_.watches(), signal, warden.bell_).first),
      key_(login.principal().id(), warden.logins_++) {
  group_->second.logins.emplace(key_, &login);
}

Warden::Ward::~Ward() {
  group_->second.logins.erase(key_);
  if (group_->second.logins.empty()) warden_.groups_.erase(group_);
}

void Warden::run() {
  constexpr std::size_t checked_at_once = 8;
  while (!is_cancelled()) {
    bell_.take();
    std::vector<std::pair<ObjectId, mail::AccountId>> due;
    for (auto& [signal, group] : groups_) {
      if (!group.follower.take_wake_up()) continue;
      for (const auto& [key, login] : group.logins) {
        if (due.empty() || due.back().second != key.first) due.emplace_back(signal, key.first);
      }
    }
    if (!due.empty()) ++rounds_;
    (void)for_each_index(due.size(), checked_at_once, [&](std::size_t i) {
      check_account(due[i].first, due[i].second);
      return sleep_for(0s);
    });
    const Doorbell::Listening listening(bell_);
    (void)WaitQueue().wait();
  }
}

// A login that comes during the read can know a newer state than that.
void Warden::check_account(const ObjectId& signal, const mail::AccountId& id) {
  const std::uint64_t logins_before = logins_;
  mail::Account account(context_, id);
  const Result<mail::AccountStatus> status = read_status(account);
  const auto group = groups_.find(signal);
  if (!status || group == groups_.end()) return;
  const auto& logins = group->second.logins;
  for (auto it = logins.lower_bound({id, 0}); it != logins.lower_bound({id, logins_before}); ++it)
    it->second->end_unless_allowed(*status);
}

}  // namespace restante::access
