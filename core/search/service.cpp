#include "core/search/service.h"

namespace restante::search {
namespace {

coord::DueQueue queue_in(ObjectStore& store) { return {store, "~accounts", "index"}; }

// Counting, and not a timer, keeps a delivery's share of the cost the same at any pace. What is left over is
// read by the next search, which then asks for an update itself.
bool makes_due(const mail::LogGrowth& growth, std::uint32_t batch) {
  return growth.is_partial || growth.messages >= batch || growth.next / batch != growth.next_before / batch;
}

}  // namespace

class Service::Requests : public std::enable_shared_from_this<Requests> {
 public:
  Requests(mail::Context& context, Options options) : context_(context), options_(std::move(options)) {}

  void add(Task task, const mail::AccountId& account) {
    const ObjectId waiting_for{Pool::index, account.hex(),
                               "index task " + std::to_string(std::to_underlying(task))};
    context_.soon("queue for indexing", waiting_for, options_.delay,
                  [self = shared_from_this(), task, account]() -> Result<void> {
                    TRY(queue_in(self->context_.store())
                            .add({due_at(self->context_.now(), self->options_), account.hex(),
                                  std::to_underlying(task)}));
                    self->has_added_ = true;
                    self->added_.wake_all();
                    return {};
                  });
  }

  // The nightly scrub makes up for a request that gets lost. Purges are spread over half a period.
  void add_purge(const mail::AccountId& account) {
    const WallTime now = context_.now();
    const WallTime period_end = now - now.time_since_epoch() % options_.purge_period + options_.purge_period;
    if (std::exchange(period_end_, period_end) != period_end) to_purge_.clear();
    if (!to_purge_.insert(account).second) return;
    const WallTime due =
        period_end + options_.purge_period / 512 * static_cast<std::uint8_t>(account.bytes.front());
    context_.in_background("queue for purging", [self = shared_from_this(), due, account] {
      Result<void> added =
          queue_in(self->context_.store()).add({due, account.hex(), std::to_underlying(Task::purge)});
      if (!added) self->to_purge_.erase(account);
      return added;
    });
  }

  Result<void> wait(Instant deadline) {
    return added_.wait_until([this] { return std::exchange(has_added_, false); }, deadline);
  }

 private:
  mail::Context& context_;
  Options options_;
  bool has_added_ = false;
  WaitQueue added_;
  WallTime period_end_;
  std::set<mail::AccountId> to_purge_;  // At that end.
};

Service::Service(mail::Context& context, Options options)
    : context_(context),
      options_(std::move(options)),
      cache_(options_.cache_bytes),
      requests_(std::make_shared<Requests>(context, options_)) {}

void Service::listen() {
  if (options_.packs)
    context_.dead_bytes_listener() = std::bind_front(&Requests::add, requests_, Task::repack);
  if (!options_.indexes && !options_.packs) return;
  context_.listener() = [requests = requests_, indexes = options_.indexes,
                         batch = options_.batch_changes](const mail::LogGrowth& growth) {
    if (makes_due(growth, batch)) requests->add(Task::update, growth.account);
    if (growth.removes_mail && indexes) requests->add_purge(growth.account);
  };
}

index::ObjectStorage Service::storage_of(const mail::AccountId& account) const {
  return {context_.store(), context_.ports().random, directory_of(account), options_.piece_bytes};
}

void Service::ask_for(Task task, const mail::AccountId& account) { requests_->add(task, account); }
Result<void> Service::enqueue(mail::Context& context, Task task, const mail::AccountId& account) {
  return queue_in(context.store()).add({due_at(context.now(), {}), account.hex(), std::to_underlying(task)});
}
coord::DueQueue Service::queue() const { return queue_in(context_.store()); }
Result<void> Service::wait_for_work(Instant deadline) { return requests_->wait(deadline); }

}  // namespace restante::search
