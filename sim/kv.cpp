#include "sim/kv.h"

#include "sim/host.h"
#include "sim/process.h"

namespace restante::sim {

Result<std::optional<std::string>> SimKv::get(std::string_view key) {
  TRY(readable_);
  const auto found = file_->records.find(key);
  if (found == file_->records.end()) return std::nullopt;
  return found->second;
}

Result<void> SimKv::scan(std::string_view first, const Visitor& visit) {
  TRY(readable_);
  for (auto record = file_->records.lower_bound(first); record != file_->records.end(); ++record) {
    if (!visit(record->first, record->second)) break;
  }
  return {};
}

std::vector<Result<std::string>> SimKv::read(std::span<const ValueRange> ranges) {
  World& world = process_.world();
  Process::spend(world.latency(100us, world.odds().disk_stall));
  std::vector<Result<std::string>> answers;
  for (const auto& [key, offset, length] : ranges) {
    const auto found = file_->records.find(key);
    if (world.strikes("disk_error", world.odds().disk_error) || !readable_) {
      answers.emplace_back(fail(Errc::io));
    } else if (found == file_->records.end()) {
      answers.emplace_back(fail(Errc::not_found));
    } else {
      answers.emplace_back(found->second.substr(std::min(offset, found->second.size()), length));
    }
  }
  return answers;
}

Result<void> SimKv::commit(const Changes& changes, Site site) {
  TRY(check_keys(changes));
  const Mutex::Lock lock(writer_);
  return write(changes, site);
}

Result<bool> SimKv::commit_in_place(const Changes& changes, Site site) {
  TRY(check_keys(changes));
  const Mutex::Lock lock(writer_);
  if (FileSystem::bytes_for(*file_, changes) > file_->allocated) return false;
  TRY(write(changes, site));
  return true;
}

Result<std::uint64_t> SimKv::spare_bytes() {
  return file_->allocated - std::min(file_->allocated, FileSystem::bytes_for(*file_, {}));
}

Result<void> SimKv::write(const Changes& changes, Site site) {
  World& world = process_.world();
  FileSystem& files = process_.host().file_system();

  Process::spend(world.latency(500us, world.odds().disk_stall));
  if (world.strikes("disk_error", world.odds().disk_error)) return fail(Errc::io, "a commit failed");
  TRY(files.change_records(file_, changes));
  process_.count_write();

  Process::spend(world.latency(300us, world.odds().disk_stall));
  if (world.strikes("disk_error", world.odds().disk_error)) {
    // LMDB fails every read from then on, and readers can learn of it before the writer does.
    readable_ = fail(Errc::io, "the write of a meta page has failed");
    Process::spend(100us);
    return fail(Errc::outcome_unknown, "a sync failed");
  }
  if (world.sites().honour_sync(site)) files.sync(file_);
  ++process_.host().kv_commits();
  process_.count_write();
  world.trace().absorb(changes.size());
  world.remark(process_.name(), "kv commit of {} keys", changes.size());
  return {};
}

}  // namespace restante::sim
