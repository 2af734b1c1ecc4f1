#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/clock.h"
#include "io/thread_lock.h"

namespace restante::access {

struct SessionInfo {
  std::string user;
  std::string from;
  WallTime since;
  bool has_tls = false;
  bool is_master = false;
  std::string id;
  std::string protocol;
};

// Who is logged in, on all loops of a process.
class SessionList : Pinned {
 public:
  // Keeps a session on the list for as long as it exists.
  class Entry : Pinned {
   public:
    Entry(SessionList& list, SessionInfo info);
    ~Entry();

   private:
    SessionList& list_;
    std::uint64_t number_ = 0;
  };

  std::size_t size();
  std::vector<SessionInfo> all();  // In the order of their logins.

 private:
  ThreadLock lock_;
  std::uint64_t logins_ = 0;
  std::map<std::uint64_t, SessionInfo> sessions_;
};

}  // namespace restante::access
