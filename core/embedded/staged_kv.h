#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/embedded/logged_kv.h"
#include "io/wait_queue.h"

namespace restante::embedded {

// Group commit. Changes are readable at once and become durable later, in numbered groups and in order, so
// a power cut undoes only the newest. Changes made with no suspension between them share a group.
//
// Only settle() suspends. The first failure of the Kv is final: nothing more is committed.
class StagedKv : Pinned {
 public:
  using Group = std::uint64_t;

  explicit StagedKv(LoggedKv& kv) : kv_(kv) {}

  LoggedKv& log() { return kv_; }

  Result<std::optional<std::string>> get(std::string_view key);
  Result<void> scan(std::string_view first, const Kv::Visitor& visit);
  void put(std::string key, std::string value);
  void erase(std::string key);

  // The group that has to be durable before the key's value is; 0 if it is already.
  Group group_of(std::string_view key) const;
  Group newest_group() const { return open_.empty() ? open_group_ - 1 : open_group_; }
  std::size_t staged_bytes() const { return open_bytes_; }

  // Suspends until `group` is durable, and ignores cancellation. Fails only with Errc::outcome_unknown.
  Result<void> settle(Group group);

  void give_up(const Error& cause);
  const std::optional<Error>& failure() const { return failure_; }
  // Suspends until there is a failure, or the fiber is cancelled.
  Result<void> wait_for_failure();

 private:
  void commit_open_group();

  LoggedKv& kv_;
  Kv::Changes open_;
  Kv::Changes::iterator after_last_ = open_.end();  // Keys mostly come in order.
  Kv::Changes sealed_;                              // Of the commit under way.
  std::size_t open_bytes_ = 0;
  Group open_group_ = 1;
  Group durable_group_ = 0;
  bool committing_ = false;
  WaitQueue committed_;
  std::optional<Error> failure_;
  WaitQueue failed_;
};

}  // namespace restante::embedded
