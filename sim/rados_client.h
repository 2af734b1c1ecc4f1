#pragma once

#include <functional>
#include <map>

#include "io/object_store.h"

namespace restante::sim {

class Process;

// One process's handle on the RadosCluster. What it may do:
//  - Requests to one object arrive in order; requests to different objects overtake each other.
//  - A request that has been sent arrives even if its sender is killed.
//  - With FaultOdds::rados_timeout a request times out. It then never arrives, or has arrived, or arrives
//    up to hours later, or both of the last two: a resend that the OSD no longer recognises.
//  - During a Host::Partition it times out too: a mute host's requests arrive afterwards, a deaf one's at
//  once.
//  - A write that is refused slowly has an unknown outcome, as with librados.
//  - A notify gets lost, or a watch breaks, at the same odds.
class RadosClient final : public ObjectStore {
 public:
  static constexpr Duration timeout = 5s;
  static constexpr Duration trusted_refusal = 1s;

  explicit RadosClient(Process& process) : process_(process) {}

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site /*site*/) override { return {}; }
  Result<Listing> list(const ListOp& op) override;
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override;
  Result<void> notify(const ObjectId& object) override;

 private:
  template <class T>
  struct Reply;

  template <class T>
  std::shared_ptr<Reply<T>> send(std::string_view verb, const ObjectId& object, const Result<void>& validity,
                                 Errc on_timeout, std::function<Result<T>()> effect);

  Process& process_;
  std::map<ObjectId, Duration> last_arrival_;
};

}  // namespace restante::sim
