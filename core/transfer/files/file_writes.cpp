#include "core/transfer/files/file_writes.h"

#include <utility>

namespace restante::transfer {
namespace {
constexpr std::size_t batch_bytes = 16UZ << 20;
constexpr std::size_t batch_steps = 8192;
constexpr std::size_t max_name_bytes = 255;
}  // namespace

// No mailbox gets this name, since a dot in its name is escaped.
std::string FileWrites::draft() const { return root_ + '/' + checksums_file + ".part"; }

Result<void> FileWrites::begin_export() {
  TRY(disk_.apply(DiskBatch().make_directory(root_)));
  if (!TRY(disk_.list(root_)).empty()) return fail(Errc::exists, root_ + " is not empty");
  return disk_.apply(DiskBatch().create(draft(), ""));
}

Result<void> FileWrites::finish_export(const std::string& checksums_path) {
  TRY(flush());
  return disk_.apply(DiskBatch().rename(draft(), checksums_path).sync_file_system(root_));
}

Result<void> FileWrites::create(const std::string& path, std::string bytes) {
  TRY(open(path, std::move(bytes)));
  close(path);
  return {};
}

Result<void> FileWrites::open(const std::string& path, std::string bytes) {
  open_.insert_or_assign(path, Checksum());
  batch_.create(path, take(path, std::move(bytes)));
  return flush_if_large();
}

Result<void> FileWrites::append(const std::string& path, std::string bytes) {
  batch_.append(path, take(path, std::move(bytes)));
  return flush_if_large();
}

void FileWrites::close(const std::string& path) {
  checksums_ += std::move(open_.at(path)).line_for(std::string_view(path).substr(root_.size() + 1));
  open_.erase(path);
}

std::string_view FileWrites::take(const std::string& path, std::string bytes) {
  open_.at(path).feed(bytes);
  bytes_ += bytes.size();
  return owned_.emplace_back(std::move(bytes));
}

Result<void> FileWrites::flush_if_large() {
  return bytes_ < batch_bytes && batch_.steps().size() < batch_steps ? Result<void>() : flush();
}

// With its own sync: one at the end need not learn of a write-back that failed long before.
Result<void> FileWrites::flush() {
  const std::string lines = std::exchange(checksums_, {});
  TRY(disk_.apply(std::exchange(batch_, {}).append(draft(), lines).sync_file_system(root_)));
  owned_.clear();
  bytes_ = 0;
  return {};
}

Result<void> check_file_name(std::string_view name) {
  if (name.size() <= max_name_bytes) return {};
  return fail(Errc::too_large, "its name is too long for a file; rename it");
}

}  // namespace restante::transfer
