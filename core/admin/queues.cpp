#include "core/admin/queues.h"

#include "core/jobs/job_store.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/submissions/submission_store.h"
#include "core/jobs/uploads/uploads.h"
#include "core/search/service.h"

namespace restante::admin {

Result<std::vector<QueueDepth>> measure_queues(mail::Context& context) {
  const auto named = [&](std::string name) {
    return coord::DueQueue(context.store(), jobs::admin_space, std::move(name));
  };
  std::vector<QueueDepth> all;
  const auto add = [&](std::string_view name, coord::DueQueue part) -> Result<void> {
    const coord::DueQueue::Depth depth = TRY(part.depth(context.now()));
    if (all.empty() || all.back().name != name) all.push_back({{}, name});
    all.back().entries += depth.entries;
    all.back().due += depth.due;
    all.back().delay = std::max(all.back().delay, depth.delay);
    return {};
  };
  TRY(add("index", search::Service(context, {}).queue()));
  TRY(add("jobs", named(jobs::JobStore::queue_name)));
  TRY(add("learning", named(jobs::learning::queue_name)));
  for (std::uint32_t partition = 0; partition < jobs::submissions::partitions; ++partition)
    TRY(add("submissions", named(jobs::submissions::queue_name(partition))));
  TRY(add("uploads", named(jobs::uploads::queue_name)));
  return all;
}

}  // namespace restante::admin
