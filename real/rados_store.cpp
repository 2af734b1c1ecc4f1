#include "real/rados_store.h"

#include <rados/librados.hpp>

#include "io/object_signals.h"
#include "real/rados_operations.h"

namespace restante::real {
namespace {

constexpr const char* lock_name = "restante";
// librados rounds this down to seconds, and takes 0 for its long default.
constexpr std::uint64_t notify_timeout_ms = 2000;
// A full pool holds writes up without a word. So after this time, the monitors are asked.
constexpr Duration slow_write = 500ms;

// What librados's threads need of a watch. It lives until they can no longer call.
struct Subscription : std::enable_shared_from_this<Subscription> {
  Subscription(Loop& watcher, std::shared_ptr<RadosConnection> on, RadosConnection::Context pool,
               std::string object)
      : connection(std::move(on)), context(std::move(pool)), name(std::move(object)), loop(&watcher) {}

  void tell(void (WakeUps::*what)()) {
    const std::scoped_lock lock(mutex);
    if (loop != nullptr) loop->post([self = shared_from_this(), what] { (self->wake_ups.*what)(); });
  }

  std::shared_ptr<RadosConnection> connection;
  RadosConnection::Context context;
  std::string name;
  std::uint64_t cookie = 0;
  std::mutex mutex;
  Loop* loop;  // None once the Watch is gone.
  WakeUps wake_ups;
  std::function<void()> on_replacement = [this] { tell(&WakeUps::close); };
};

class RadosWatch final : public Watch {
 public:
  RadosWatch(WorkerPool& pool, std::shared_ptr<Subscription> subscription)
      : pool_(pool), subscription_(std::move(subscription)) {}

  ~RadosWatch() override {
    const std::scoped_lock lock(subscription_->mutex);
    subscription_->loop = nullptr;
    subscription_->wake_ups.forward_to(nullptr);
    pool_.submit([subscription = subscription_, established = established_] {
      if (established) rados_unwatch2(subscription->context.get(), subscription->cookie);
      rados_watch_flush(subscription->connection->handle());
    });
  }

  Result<void> establish(Loop& loop) {
    const auto notified = [](void* argument, std::uint64_t notify_id, std::uint64_t cookie,
                             std::uint64_t /*notifier*/, void* /*payload*/, std::size_t /*length*/) {
      auto& subscription = *static_cast<Subscription*>(argument);
      subscription.tell(&WakeUps::wake);
      rados_notify_ack(subscription.context.get(), subscription.name.c_str(), notify_id, cookie, nullptr, 0);
    };
    const auto broken = [](void* argument, std::uint64_t /*cookie*/, int /*status*/) {
      static_cast<Subscription*>(argument)->tell(&WakeUps::close);
    };
    RadosCall call(loop);
    call.start([&](rados_completion_t completion) {
      return rados_aio_watch(subscription_->context.get(), subscription_->name.c_str(), completion,
                             &subscription_->cookie, notified, broken, subscription_.get());
    });
    if (const int status = call.wait(); status < 0)
      return rados_failure(subscription_->context.get(), status, Errc::unavailable);
    established_ = true;
    // Its user then watches again, on the new connection.
    subscription_->connection->when_replaced({subscription_, &subscription_->on_replacement});
    return {};
  }

  Result<void> next(Instant deadline) override { return subscription_->wake_ups.next(deadline); }
  bool forward_to(const Listener& listener) override { return subscription_->wake_ups.forward_to(listener); }

 private:
  WorkerPool& pool_;
  std::shared_ptr<Subscription> subscription_;
  bool established_ = false;
};

Result<void> change_lock(rados_ioctx_t context, const LockOp& op) {
  const char* name = op.object.name.c_str();
  timeval lifetime{.tv_sec = op.lifetime / 1s, .tv_usec = (op.lifetime % 1s).count()};
  const std::uint8_t mode =
      op.action == LockOp::Action::take ? LIBRADOS_LOCK_FLAG_MAY_RENEW : LIBRADOS_LOCK_FLAG_MUST_RENEW;
  const int status =
      op.action == LockOp::Action::release
          ? rados_unlock(context, name, lock_name, op.holder.c_str())
          : rados_lock_exclusive(context, name, lock_name, op.holder.c_str(), "", &lifetime, mode);
  if (status < 0) return rados_failure(context, status, Errc::outcome_unknown);
  return {};
}

// A lock belongs to the connection that took it. So one that its holder took before a reconnection is broken,
// and taken anew if it is to be renewed. Errc::not_found if it is not the holder's.
Result<void> carry_lock_over(rados_ioctx_t context, LockOp op) {
  librados::IoCtx pool;
  librados::IoCtx::from_rados_ioctx_t(context, pool);
  std::list<librados::locker_t> lockers;
  if (const int status = pool.list_lockers(op.object.name, lock_name, nullptr, nullptr, &lockers); status < 0)
    return rados_failure(context, status, Errc::unavailable);
  if (lockers.empty() || lockers.front().cookie != op.holder) return fail(Errc::not_found);
  if (const int status = pool.break_lock(op.object.name, lock_name, lockers.front().client, op.holder);
      status < 0)
    return rados_failure(context, status, Errc::outcome_unknown);
  if (op.action == LockOp::Action::release) return {};
  op.action = LockOp::Action::take;
  const Result<void> taken = change_lock(context, op);
  return failed_with(taken, Errc::busy) ? fail(Errc::not_found) : taken;
}

// The C++ API, because only its cursors can be saved as text.
Result<Listing> list_page(rados_ioctx_t context, const ListOp& op) {
  librados::IoCtx pool;
  librados::IoCtx::from_rados_ioctx_t(context, pool);
  librados::ObjectCursor cursor = pool.object_list_begin();
  if (!op.cursor.empty() && !cursor.from_str(op.cursor))
    return fail(Errc::invalid, "not a cursor of this store");

  std::vector<librados::ObjectItem> items;
  librados::ObjectCursor next;
  const int status = pool.object_list(cursor, pool.object_list_end(), op.limit, {}, &items, &next);
  if (status < 0) return rados_failure(context, status, Errc::unavailable);
  Listing listing;
  for (librados::ObjectItem& item : items)
    listing.objects.push_back({op.pool, std::move(item.nspace), std::move(item.oid)});
  if (!pool.object_list_is_end(next)) listing.cursor = next.to_str();
  return listing;
}

// One loop's use of one connection. Each call holds on to it, so that it ends on the connection it began on.
struct Link {
  // An operation keeps the namespace that was set when it was submitted.
  rados_ioctx_t context_for(const ObjectId& object) const {
    rados_ioctx_t context = object.pool == Pool::index ? index.get() : data.get();
    rados_ioctx_set_namespace(context, object.space.c_str());
    return context;
  }

  std::shared_ptr<RadosConnection> connection;
  RadosConnection::Context index;
  RadosConnection::Context data;
};

class RadosStore final : public ObjectStore {
 public:
  RadosStore(Loop& loop, std::shared_ptr<RadosCluster> cluster, std::int64_t index_pool)
      : loop_(loop), cluster_(std::move(cluster)), index_pool_(index_pool) {}

  Result<std::shared_ptr<Link>> current_link() {
    std::shared_ptr<RadosConnection> connection = cluster_->connection();
    if (link_ && link_->connection == connection) return link_;
    RadosConnection::Context index = TRY(connection->open(index_pool_, ""));
    RadosConnection::Context data = TRY(connection->open(id_of(Pool::data), ""));
    return link_ = std::make_shared<Link>(std::move(connection), std::move(index), std::move(data));
  }

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    return perform<RadosWrite>(ops);
  }
  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    return perform<RadosRead>(ops);
  }
  Result<void> sync(Site /*site*/) override { return {}; }

  Result<Listing> list(const ListOp& op) override {
    TRY(validate(op));
    const auto connection = cluster_->connection();
    const RadosConnection::Context context =
        TRY(connection->open(id_of(op.pool), op.space.value_or(LIBRADOS_ALL_NSPACES)));
    return offload([&] { return list_page(context.get(), op); });
  }

  Result<void> lock(const LockOp& op) override {
    TRY(validate(op));
    // A full pool would hold the call up, and it cannot be cancelled.
    if (!op.frees_space && op.action == LockOp::Action::take) is_full(op.object.pool);
    if (!op.frees_space) TRY(check_room(op.object.pool));
    const auto connection = cluster_->connection();
    const RadosConnection::Context context = TRY(connection->open(id_of(op.object.pool), op.object.space));
    if (op.frees_space) rados_set_pool_full_try(context.get());
    return offload([&] {
      const Result<void> changed = change_lock(context.get(), op);
      const bool may_be_older = failed_with(changed, Errc::not_found) && cluster_->has_reconnected();
      return may_be_older ? carry_lock_over(context.get(), op) : changed;
    });
  }

  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override {
    TRY(validate(object));
    const auto connection = cluster_->connection();
    RadosConnection::Context context = TRY(connection->open(id_of(object.pool), object.space));
    rados_set_pool_full_try(context.get());  // A watch counts as a write, and takes no room.
    auto watch = std::make_unique<RadosWatch>(
        cluster_->unwatchers(),
        std::make_shared<Subscription>(loop_, connection, std::move(context), object.name));
    TRY(watch->establish(loop_));
    return watch;
  }

  Result<void> notify(const ObjectId& object) override {
    TRY(validate(object));
    const std::shared_ptr<Link> link = TRY(current_link());
    RadosCall call(loop_);
    call.start([&](rados_completion_t completion) {
      return rados_aio_notify(link->context_for(object), object.name.c_str(), completion, nullptr, 0,
                              notify_timeout_ms, nullptr, nullptr);
    });
    // A timeout only says that some watcher was slow.
    if (const int status = call.wait(); status < 0 && status != -ETIMEDOUT)
      return rados_failure(link->context_for(object), status, Errc::unavailable);
    return {};
  }

 private:
  std::int64_t id_of(Pool pool) const { return pool == Pool::index ? index_pool_ : cluster_->data_pool(); }

  bool is_full(Pool pool) {
    Scheduler::current().workers().run([this] { cluster_->look_for_full_pools(); });
    return cluster_->was_full(id_of(pool));
  }

  Result<void> check_room(Pool pool) {
    if (cluster_->was_full(id_of(pool)) && is_full(pool))
      return fail(Errc::no_space, "the Ceph pool is full");
    return {};
  }

  static Result<void> admit(const ReadOp& op) { return validate(op); }

  Result<void> admit(const WriteOp& op) {
    TRY(validate(op));
    return op.frees_space || op.remove ? Result<void>() : check_room(op.object.pool);
  }

  static Result<ObjectView> finish(RadosRead& read, const ReadOp& /*op*/) { return read.wait(); }

  Result<Version> finish(RadosWrite& write, const WriteOp& op) {
    while (!op.frees_space && !op.remove && !write.call().ends_by(deadline_in(slow_write))) {
      if (!is_full(op.object.pool)) continue;
      write.give_up();
      break;
    }
    return write.wait();
  }

  template <class Operation>
  std::vector<Result<typename Operation::Answer>> perform(std::span<const typename Operation::Op> ops) {
    using Answers = std::vector<Result<typename Operation::Answer>>;
    const Result<std::shared_ptr<Link>> linked = current_link();
    if (!linked) return Answers(ops.size(), std::unexpected(linked.error()));
    const std::shared_ptr<Link>& link = *linked;
    Answers answers(ops.size());
    std::vector<std::unique_ptr<Operation>> in_flight(ops.size());
    for (std::size_t i = 0; i < ops.size(); ++i) {
      if (const Result<void> valid = admit(ops[i])) {
        in_flight[i] = std::make_unique<Operation>(loop_, link->context_for(ops[i].object), ops[i]);
      } else {
        answers[i] = std::unexpected(valid.error());
      }
    }
    for (std::size_t i = 0; i < ops.size(); ++i) {
      if (!in_flight[i]) continue;
      answers[i] = finish(*in_flight[i], ops[i]);
      if (!answers[i] && in_flight[i]->call().met_blocklist()) link->connection->note_blocklisting();
    }
    return answers;
  }

  Loop& loop_;
  std::shared_ptr<RadosCluster> cluster_;
  std::int64_t index_pool_;
  std::shared_ptr<Link> link_;
};

Result<std::unique_ptr<ObjectStore>> open_on(Loop& loop, std::shared_ptr<RadosCluster> cluster,
                                             std::int64_t index_pool) {
  auto store = std::make_unique<RadosStore>(loop, std::move(cluster), index_pool);
  TRY(store->current_link());
  return store;
}

}  // namespace

Result<std::unique_ptr<ObjectStore>> open_rados_store(Loop& loop, std::shared_ptr<RadosCluster> cluster) {
  const std::int64_t pool = cluster->index_pool();
  return open_on(loop, std::move(cluster), pool);
}

Result<std::unique_ptr<ObjectStore>> open_rados_system_pool(Loop& loop,
                                                            std::shared_ptr<RadosCluster> cluster) {
  const std::int64_t pool = cluster->system_pool().value();
  return open_on(loop, std::move(cluster), pool);
}

}  // namespace restante::real
