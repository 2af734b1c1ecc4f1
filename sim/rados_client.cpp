#include "sim/rados_client.h"

#include <algorithm>

#include "sim/host.h"
#include "sim/process.h"
#include "sim/rados.h"

namespace restante::sim {

// Shared with the events on the way, which outlive a killed sender.
template <class T>
struct RadosClient::Reply {
  Result<T> result = fail(Errc::timed_out);
  Event arrived;

  Result<T> wait() {
    arrived.wait_shielded();
    return std::move(result);
  }
};

template <class T>
auto RadosClient::send(std::string_view verb, const ObjectId& object, const Result<void>& validity,
                       Errc on_timeout, std::function<Result<T>()> effect) -> std::shared_ptr<Reply<T>> {
  World& world = process_.world();
  auto reply = std::make_shared<Reply<T>>();
  if (!validity) {
    reply->result = std::unexpected(validity.error());
    reply->arrived.set();
    return reply;
  }

  auto arrive = [&world, &sender = process_.name(), verb, object,
                 effect = std::move(effect)](std::string_view how) {
    Result<T> result = effect();
    world.trace().absorb(object.name);
    world.remark(sender, "{}rados {} {}/{}: {}", how, verb, object.space, object.name,
                 result ? "ok" : name_of(result.error().code));
    return result;
  };
  Duration& arrival = last_arrival_[object];
  arrival = std::max(arrival, world.elapsed() + world.latency(300us, world.odds().rados_stall));
  const Duration way = arrival - world.elapsed();
  const Duration way_back = world.latency(300us, world.odds().rados_stall);
  if (on_timeout == Errc::outcome_unknown) process_.count_write();

  const auto [mute_until, deaf_until] = process_.host().partition();
  const bool is_cut_off = std::max(mute_until, deaf_until) > arrival;
  if (!is_cut_off && !world.strikes("rados_timeout", world.odds().rados_timeout)) {
    world.after(way, [&world, arrive = std::move(arrive), reply, way, way_back, on_timeout] {
      reply->result = arrive("");
      if (!reply->result && way + way_back > trusted_refusal && on_timeout == Errc::outcome_unknown) {
        reply->result = fail(on_timeout, "RADOS refused too slowly to be believed");
      }
      world.after(way_back, [reply] { reply->arrived.set(); });
    });
    return reply;
  }

  world.remark(process_.name(), "fault: no answer will come to rados {} {}/{}", verb, object.space,
               object.name);
  if (is_cut_off || world.chance().one_in(2)) {
    world.after(std::max(arrival, mute_until) - world.elapsed(),
                [arrive] { (void)arrive("fault: unanswered "); });
  }
  if (!is_cut_off && world.chance().one_in(2)) {
    const Duration lateness = world.chance().between(0s, Duration(200us) * (1LL << world.chance().below(26)));
    world.after(timeout + lateness, [arrive] { (void)arrive("fault: late "); });
  }
  reply->result = fail(on_timeout, "RADOS did not answer");
  world.after(timeout, [reply] { reply->arrived.set(); });
  return reply;
}

namespace {

auto wait_for_all(const auto& replies) {
  std::vector<decltype(replies.front()->wait())> results;
  results.reserve(replies.size());
  for (const auto& reply : replies) results.push_back(reply->wait());
  return results;
}

}  // namespace

std::vector<Result<Version>> RadosClient::write(std::span<const WriteOp> ops) {
  std::vector<std::shared_ptr<Reply<Version>>> replies;
  for (const WriteOp& op : ops) {
    replies.push_back(send<Version>(op.remove ? "remove" : "write", op.object, validate(op),
                                    Errc::outcome_unknown, [&sender = process_, op] {
                                      Result<Version> written = sender.world().rados().write(op);
                                      if (written) sender.world().narrate(sender.name(), op);
                                      return written;
                                    }));
  }
  return wait_for_all(replies);
}

std::vector<Result<ObjectView>> RadosClient::read(std::span<const ReadOp> ops) {
  RadosCluster& cluster = process_.world().rados();
  std::vector<std::shared_ptr<Reply<ObjectView>>> replies;
  for (const ReadOp& op : ops) {
    replies.push_back(send<ObjectView>("read", op.object, validate(op), Errc::unavailable,
                                       [&cluster, op] { return cluster.read(op); }));
  }
  return wait_for_all(replies);
}

Result<Listing> RadosClient::list(const ListOp& op) {
  RadosCluster& cluster = process_.world().rados();
  return send<Listing>("list", {}, validate(op), Errc::unavailable,
                       [&cluster, op] { return cluster.list(op); })
      ->wait();
}

Result<void> RadosClient::lock(const LockOp& op) {
  RadosCluster& cluster = process_.world().rados();
  return send<void>("lock", op.object, validate(op), Errc::outcome_unknown,
                    [&cluster, op] { return cluster.lock(op); })
      ->wait();
}

Result<std::unique_ptr<Watch>> RadosClient::watch(const ObjectId& object) {
  // Registered first, so that a removal after the read breaks it.
  std::unique_ptr<Watch> watch = process_.world().rados().signals().watch(object);
  TRY(read_one({.object = object}));
  return watch;
}

Result<void> RadosClient::notify(const ObjectId& object) {
  World& world = process_.world();
  const auto wake_watchers = [&world, object]() -> Result<void> {
    if (!world.rados().contains(object)) return fail(Errc::not_found);
    if (world.strikes("broken_watch", world.odds().rados_timeout))
      world.rados().signals().break_watches(object);
    world.rados().signals().notify(object);
    return {};
  };
  return send<void>("notify", object, validate(object), Errc::unavailable, wake_watchers)->wait();
}

}  // namespace restante::sim
