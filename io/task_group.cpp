#include "io/task_group.h"

#include "io/fiber.h"

namespace restante {

void TaskGroup::spawn(Task task) {
  Fiber* fiber = scheduler_.spawn(*this, std::move(task));
  if (fiber == nullptr) return;
  members_.emplace(fiber->id(), fiber);
  if (cancelled_) fiber->cancel();
}

void TaskGroup::cancel() {
  cancelled_ = true;
  for (const auto& [id, fiber] : members_) fiber->cancel();
}

void TaskGroup::join() {
  if (!emptied_.wait_until([this] { return members_.empty(); })) cancel_and_join();
}

void TaskGroup::cancel_and_join() {
  cancel();
  while (!members_.empty()) emptied_.wait_shielded();
}

void TaskGroup::forget(const Fiber& fiber) {
  members_.erase(fiber.id());
  if (members_.empty()) emptied_.wake_all();
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& body) {
  if (count == 1) {
    body(0);
    return;
  }
  TaskGroup group;
  for (std::size_t i = 0; i < count; ++i) group.spawn([&body, i] { body(i); });
  group.join();
}

Result<void> for_each_index(std::size_t count, std::size_t width,
                            const std::function<Result<void>(std::size_t)>& body) {
  Result<void> result;
  std::size_t next = 0;
  in_parallel(std::min(count, width), [&](std::size_t) {
    while (result && next < count) {
      Result<void> done = body(next++);
      if (result) result = std::move(done);
    }
  });
  return result;
}

}  // namespace restante
