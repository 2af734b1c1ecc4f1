#include "core/embedded/staged_kv.h"

#include "core/embedded/layers.h"
#include "io/scheduler.h"

namespace restante::embedded {

Result<std::optional<std::string>> StagedKv::get(std::string_view key) {
  for (const Kv::Changes* changes : {&open_, &sealed_}) {
    if (const auto change = changes->find(key); change != changes->end()) return change->second;
  }
  return kv_.get(key);
}

Result<void> StagedKv::scan(std::string_view first, const Kv::Visitor& visit) {
  return scan_through(open_, first, visit, [&](const Kv::Visitor& below_open) {
    return scan_through(sealed_, first, below_open,
                        [&](const Kv::Visitor& below_sealed) { return kv_.scan(first, below_sealed); });
  });
}

void StagedKv::put(std::string key, std::string value) {
  open_bytes_ += key.size() + value.size();
  after_last_ = std::next(open_.insert_or_assign(after_last_, std::move(key), std::move(value)));
}

void StagedKv::erase(std::string key) {
  open_bytes_ += key.size();
  after_last_ = std::next(open_.insert_or_assign(after_last_, std::move(key), std::nullopt));
}

StagedKv::Group StagedKv::group_of(std::string_view key) const {
  if (open_.contains(key)) return open_group_;
  return sealed_.contains(key) ? open_group_ - 1 : 0;
}

Result<void> StagedKv::settle(Group group) {
  INVARIANT(group <= open_group_);
  while (durable_group_ < group) {
    if (committing_) {
      committed_.wait_shielded();
    } else if (failure_) {
      return fail(Errc::outcome_unknown, failure_->message);
    } else {
      commit_open_group();
    }
  }
  return {};
}

void StagedKv::commit_open_group() {
  committing_ = true;
  yield();  // Writers that are ready to run join this group.
  if (!failure_) {
    sealed_ = std::exchange(open_, {});
    after_last_ = open_.end();
    open_bytes_ = 0;
    const Group group = open_group_++;
    if (const Result<void> committed = kv_.commit(sealed_)) {
      durable_group_ = group;
    } else {
      give_up(committed.error());
    }
  }
  committing_ = false;
  committed_.wake_all();
}

void StagedKv::give_up(const Error& cause) {
  if (!failure_) failure_ = fail("the store has stopped", cause).error();
  failed_.wake_all();
}

Result<void> StagedKv::wait_for_failure() {
  return failed_.wait_until([this] { return failure_.has_value(); });
}

}  // namespace restante::embedded
