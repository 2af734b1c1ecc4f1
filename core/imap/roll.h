#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/clock.h"
#include "io/thread_lock.h"

namespace restante::imap {

// Who is logged in, on all loops of a process.
class Roll : Pinned {
 public:
  struct Visitor {
    std::string user;
    std::string from;
    WallTime since;
    bool has_tls = false;
    bool is_master = false;
  };

  // Keeps a visitor on the roll for as long as it exists.
  class Entry : Pinned {
   public:
    Entry(Roll& roll, Visitor visitor);
    ~Entry();

   private:
    Roll& roll_;
    std::uint64_t number_ = 0;
  };

  std::size_t size();
  std::vector<Visitor> visitors();  // In the order of their logins.

 private:
  ThreadLock lock_;
  std::uint64_t logins_ = 0;
  std::map<std::uint64_t, Visitor> visitors_;
};

}  // namespace restante::imap
