#include "core/mail/context.h"

namespace restante::mail {
namespace {

constexpr std::size_t max_background_jobs = 4096;

}  // namespace

Context::Context(const Ports& ports, ObjectStore& store, const Limits& limits)
    : ports_(ports),
      unchecked_store_(store),
      format_(ports, store, limits.directory_shards),
      store_(store,
             [this](bool writes) -> Result<bool> {
               return !TRY(format_.load(writes)).value_or(StoreFormat::Marker()).is_converted;
             }),
      limits_(limits),
      objects_(store_, ports.random, limits.cached_objects),
      blocks_(limits.cached_block_bytes),
      watches_(store_, background_, limits.poll),
      id_(ports.random.next()) {}

Result<void> Context::with(const Ports& ports, ObjectStore& store, const Limits& limits,
                           const std::function<Result<void>(Context&)>& body) {
  Context context(ports, store, limits);
  Result<void> result = body(context);
  context.background_.cancel_and_join();
  return result;
}

void Context::in_background(std::string_view what, Job job) {
  if (background_.size() >= max_background_jobs) {
    ports_.log.warn("background_work_dropped", {{"what", what}});
    return;
  }
  background_.spawn([this, what, job = std::move(job)]() mutable {
    if (const Result<void> done = job(); !done) {
      ports_.log.warn("background_work_failed", {{"what", what}, {"error", done.error().message}});
    }
  });
}

void Context::soon(std::string_view what, const ObjectId& object, Duration delay, Job job) {
  if (background_.size() >= max_background_jobs || !due_soon_.insert(object).second) return;
  in_background(what, [this, object, delay, job = std::move(job)]() mutable {
    (void)sleep_for(delay);
    due_soon_.erase(object);
    return job();
  });
}

Result<void> Context::once_at_a_time(std::string_view what, const ObjectId& object, Job job) {
  const auto [entry, is_first] = running_.try_emplace({what, object}, std::make_shared<Event>());
  const std::shared_ptr<Event> finished = entry->second;
  if (!is_first) {
    finished->wait_shielded();
    return {};
  }
  Result<void> result = job();
  running_.erase(entry);
  finished->set();
  return result;
}

}  // namespace restante::mail
