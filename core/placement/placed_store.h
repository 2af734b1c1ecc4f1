#pragma once

#include <functional>
#include <map>

#include "core/placement/place.h"
#include "core/placement/status.h"
#include "io/log.h"

namespace restante::placement {

// The store as everything above this part sees it: the system namespaces under their plain names, wherever
// they are. It stays with the place that it finds first, and fails once that is no longer live.
//
// No check by the clock could stop a process that was paused through a whole move. So every answer about a
// system namespace is held back until the fence, read afterwards, still names that place. A move changes the
// fence before it reads anything, so its copy holds all that was confirmed. A write that cannot be confirmed
// has an unknown outcome, and a read is unavailable.
//
// A read needs no second look if it finds a version that has been confirmed before, because a move also
// raises the version of each object before it copies it. That keeps the lookup of a recipient at one
// operation. Locks and watches are not confirmed, as nothing's safety rests on them.
class PlacedStore final : public ObjectStore {
 public:
  PlacedStore(Pools pools, std::shared_ptr<Status> status)
      : pools_(std::move(pools)), status_(std::move(status)) {}

  // What a command does first. It fails unless the placement is known to be right.
  Result<void> check();
  // For a server: checks before `serve`, and every minute beside it. A check that cannot read is only a
  // warning, or an outage would be a crash loop. Once the placement is lost it calls `stop`, and fails after
  // `serve`.
  Result<void> while_placed(Log& log, const std::function<void()>& stop,
                            const std::function<Result<void>()>& serve);

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override;
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override;
  Result<void> sync(Site site) override;
  Result<Listing> list(const ListOp& op) override;
  Result<void> lock(const LockOp& op) override;
  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override;
  Result<void> notify(const ObjectId& object) override;

 private:
  struct Route {
    ObjectStore* store = nullptr;
    ObjectId object;
  };

  Result<void> check_unless_unreadable(Log& log);
  Result<void> keep_checking(Log& log);
  Result<void> find_place();
  Result<void> confirm();
  Result<void> judge(const Result<Place>& live);
  Result<Route> route(const ObjectId& object);
  ObjectStore& home() const { return place_->system_pool ? *pools_.system : *pools_.main; }
  Result<Listing> list_all_spaces(ListOp op);
  template <class Op, class Answer>
  std::vector<Result<Answer>> perform(std::span<const Op> ops,
                                      std::vector<Result<Answer>> (ObjectStore::*call)(std::span<const Op>));
  void confirm_answers(std::span<const WriteOp> ops, std::vector<Result<Version>>& answers);
  void confirm_answers(std::span<const ReadOp> ops, std::vector<Result<ObjectView>>& answers);

  Pools pools_;
  std::shared_ptr<Status> status_;
  std::optional<Place> place_;
  std::map<ObjectId, Version> confirmed_;
  std::optional<Error> loss_;
};

}  // namespace restante::placement
