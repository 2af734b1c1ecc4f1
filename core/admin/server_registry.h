#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/mail/context.h"

namespace restante::admin {

struct Registration {
  static constexpr codec::Format format{"server registration", 1};
  static auto fields(auto& self) {
    return std::tie(self.id, self.hostname, self.addresses, self.socket, self.version, self.capabilities,
                    self.started, self.seen, self.sessions, self.deliveries);
  }

  std::string id;  // Drawn at each start.
  std::string hostname;
  std::string addresses;  // That it listens on.
  std::string socket;
  std::string version;
  std::set<std::string> capabilities;
  WallTime started;
  WallTime seen;
  std::uint64_t sessions = 0;
  std::uint64_t deliveries = 0;  // Since its start.
};

// The servers of a store, and the cluster's marks. A mark names a capability that all servers have, from then
// on. One object holds both, so of a mark and a server that lacks it only the first gets in, whatever the
// clocks say. Reads are settled, and changes durable on success.
class ServerRegistry {
 public:
  struct Contents {
    std::vector<Registration> servers;
    std::set<std::string> marks;
  };
  static constexpr Duration retention = 24h * 7;  // Of a registration that is not renewed.
  static constexpr std::size_t max_servers = 1024;

  explicit ServerRegistry(mail::Context& context);

  static ObjectId object();
  Result<Contents> read();
  // Also drops those that it replaces, by their hostname and addresses or with `is_alone`, and expired ones.
  //   Errc::unsupported  The server lacks a mark, and must not run.
  Result<void> enter(const Registration& server, bool is_alone);
  Result<void> renew(const Registration& server);  // Enters it again if it has been dropped.
  Result<void> forget(const std::string& id);      // Errc::not_found.
  // Errc::conflict, naming a server that lacks it, however long that has been silent.
  Result<void> set_mark(const std::string& capability);

 private:
  Result<void> update(const coord::GuardedObject::Change& change);

  mail::Context& context_;
  std::shared_ptr<coord::GuardedObject> object_;
};

}  // namespace restante::admin
