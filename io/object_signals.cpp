#include "io/object_signals.h"

#include <tuple>

namespace restante {

void WakeUps::wake() {
  woken_ = true;
  waiters_.wake_all();
  if (listener_ && !closed_) listener_(false);
}

void WakeUps::close() {
  closed_ = true;
  waiters_.wake_all();
  if (listener_) listener_(true);
}

bool WakeUps::forward_to(Watch::Listener listener) {
  listener_ = std::move(listener);
  if (listener_ && (woken_ || closed_)) listener_(closed_);
  return true;
}

Result<void> WakeUps::next(Instant deadline) {
  TRY(waiters_.wait_until([this] { return woken_ || closed_; }, deadline));
  if (closed_) return fail(Errc::closed, "the watch is broken");
  woken_ = false;
  return {};
}

class ObjectSignals::TableWatch final : public Watch {
 public:
  TableWatch(ObjectSignals& table, const ObjectId& object)
      : table_(table),
        entry_(table.watches_.emplace(std::piecewise_construct, std::tie(object), std::tuple())) {}
  ~TableWatch() override { table_.watches_.erase(entry_); }

  Result<void> next(Instant deadline) override { return entry_->second.next(deadline); }
  bool forward_to(const Listener& listener) override { return entry_->second.forward_to(listener); }

 private:
  ObjectSignals& table_;
  std::multimap<ObjectId, WakeUps>::iterator entry_;
};

Result<void> ObjectSignals::lock(const LockOp& op, Instant now) {
  const auto found = locks_.find(op.object);
  const bool held = found != locks_.end() && found->second.expiry > now;
  const bool held_by_caller = held && found->second.holder == op.holder;
  if (op.action == LockOp::Action::take) {
    if (held && !held_by_caller) return fail(Errc::busy);
  } else if (!held_by_caller) {
    return fail(Errc::not_found);
  }

  if (op.action == LockOp::Action::release) {
    locks_.erase(found);
  } else {
    locks_[op.object] = {op.holder, now + op.lifetime};
  }
  return {};
}

std::unique_ptr<Watch> ObjectSignals::watch(const ObjectId& object) {
  return std::make_unique<TableWatch>(*this, object);
}

void ObjectSignals::notify(const ObjectId& object) {
  for (auto [entry, end] = watches_.equal_range(object); entry != end; ++entry) entry->second.wake();
}

void ObjectSignals::break_watches(const ObjectId& object) {
  for (auto [entry, end] = watches_.equal_range(object); entry != end; ++entry) entry->second.close();
}

void ObjectSignals::object_removed(const ObjectId& object) {
  locks_.erase(object);
  break_watches(object);
}

}  // namespace restante
