#include "core/access/login/session_list.h"

namespace restante::access {

SessionList::Entry::Entry(SessionList& list, SessionInfo info) : list_(list) {
  list_.lock_.hold([&] {
    number_ = ++list_.logins_;
    list_.sessions_.emplace(number_, std::move(info));
  });
}

SessionList::Entry::~Entry() {
  list_.lock_.hold([this] { list_.sessions_.erase(number_); });
}

std::size_t SessionList::size() {
  std::size_t size = 0;
  lock_.hold([&] { size = sessions_.size(); });
  return size;
}

std::vector<SessionInfo> SessionList::all() {
  std::vector<SessionInfo> infos;
  lock_.hold([&] {
    infos.reserve(sessions_.size());
    for (const auto& [number, info] : sessions_) infos.push_back(info);
  });
  return infos;
}

}  // namespace restante::access
