#pragma once

#include "io/kv.h"
#include "io/sync.h"
#include "sim/file_system.h"

namespace restante::sim {

class Process;

// LMDB's twin, in one file of a FileSystem. A commit shows in the page cache before it is durable, so a
// process that is killed in between leaves its successor records that only open_kv() makes safe.
class SimKv final : public Kv {
 public:
  SimKv(Process& process, FileSystem::NodeRef file) : process_(process), file_(std::move(file)) {}

  Result<std::optional<std::string>> get(std::string_view key) override;
  Result<void> scan(std::string_view first, const Visitor& visit) override;
  std::vector<Result<std::string>> read(std::span<const ValueRange> ranges) override;
  Result<void> commit(const Changes& changes, Site site) override;
  Result<bool> commit_in_place(const Changes& changes, Site site) override;
  Result<std::uint64_t> spare_bytes() override;

 private:
  Result<void> write(const Changes& changes, Site site);

  Process& process_;
  FileSystem::NodeRef file_;
  Mutex writer_;
  Result<void> readable_;
};

}  // namespace restante::sim
