#include "core/transfer/files/folder_writer.h"

namespace restante::transfer {
namespace {
constexpr std::size_t batch_bytes = 16UZ << 20;
constexpr std::size_t batch_steps = 8192;
constexpr std::size_t max_name_bytes = 255;
}  // namespace

Result<void> FileWrites::create(const std::string& path, std::string bytes) {
  batch_.create(path, owned_.emplace_back(std::move(bytes)));
  return flush_if_large();
}

Result<void> FileWrites::append(const std::string& path, std::string bytes) {
  batch_.append(path, owned_.emplace_back(std::move(bytes)));
  return flush_if_large();
}

Result<void> FileWrites::flush_if_large() {
  bytes_ += owned_.back().size();
  return bytes_ < batch_bytes && batch_.steps().size() < batch_steps ? Result<void>() : flush();
}

// With its own sync: one at the end need not learn of a write-back that failed long before.
Result<void> FileWrites::flush() {
  TRY(disk_.apply(std::exchange(batch_, {}).sync_file_system(root_)));
  owned_.clear();
  bytes_ = 0;
  return {};
}

Result<void> check_file_name(std::string_view name) {
  if (name.size() <= max_name_bytes) return {};
  return fail(Errc::too_large, "its name is too long for a file; rename it");
}

}  // namespace restante::transfer
