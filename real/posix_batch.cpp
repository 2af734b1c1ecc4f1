#include "real/posix_batch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "real/posix.h"

namespace restante::real {
namespace {

using Action = DiskBatch::Action;

// Before Linux 5.8, syncfs() reported no failed write-back at all. Before 5.17 it dropped the error of the
// file system's own sync, such as that of its journal.
bool syncfs_reports_failures() {
  utsname system{};
  INVARIANT(::uname(&system) == 0);
  return ::strverscmp(std::data(system.release), "5.17") >= 0;
}

// Linux reports a failed write-back reliably only to descriptors that were open when it failed. So a file
// is synced through the descriptor that wrote it, and a file system through one opened before the writes.
//
// Where syncfs() cannot be believed, fsync() vouches for each write at once, since the syncfs() that covers
// it may be in a later batch, and for each directory that the batch has changed.
class BatchRun {
 public:
  Result<void> run(const DiskBatch& batch) {
    for (const DiskBatch::Step& step : batch.steps()) {
      if (step.action != Action::sync_file_system || file_systems_.contains(step.path)) continue;
      if (auto opened = open_path(step.path, O_DIRECTORY))
        file_systems_.emplace(step.path, std::move(*opened));
    }
    for (const DiskBatch::Step& step : batch.steps()) {
      TRY(perform(step));
      if (!trusts_syncfs_) TRY(sync_apart(step));
    }
    return {};
  }

 private:
  Result<void> perform(const DiskBatch::Step& step) {
    const char* path = step.path.c_str();
    switch (step.action) {
      case Action::make_directory:
        return make_directory(step.path);
      case Action::create:
        return write(step, O_CREAT | O_EXCL);
      case Action::append:
        return write(step, O_APPEND);
      case Action::rename:
        written_path_.clear();
        if (::rename(path, step.new_path.c_str()) != 0) return system_failure(step.path);
        return {};
      case Action::remove:
        written_path_.clear();
        if (std::remove(path) != 0 && errno != ENOENT) return system_failure(step.path);
        return {};
      case Action::set_modified:
        return set_modified(step.path, step.time);
      case Action::sync_file:
        if (step.path != written_path_) TRY(write(step, O_APPEND));
        return synced(::fdatasync(written_.get()), step.path);
      case Action::sync_directory:
        return synced(::fsync(TRY(open_path(step.path, O_DIRECTORY)).get()), step.path);
      case Action::sync_file_system:
        if (!file_systems_.contains(step.path))
          file_systems_.emplace(step.path, TRY(open_path(step.path, O_DIRECTORY)));
        return synced(::syncfs(file_systems_.at(step.path).get()), step.path);
    }
    return fail(Errc::invalid);
  }

  Result<void> sync_apart(const DiskBatch::Step& step) {
    if (step.action == Action::create || step.action == Action::append)
      TRY(synced(::fdatasync(written_.get()), step.path));
    if (step.action == Action::sync_file_system) {
      changed_directories_.insert(step.path);
      for (const std::string& directory : std::exchange(changed_directories_, {})) {
        // One that is gone has been removed or renamed, which has changed another.
        TRY(tolerate(Errc::not_found, perform({.action = Action::sync_directory, .path = directory})));
      }
    } else if (step.action != Action::sync_file && step.action != Action::sync_directory) {
      for (const std::filesystem::path path : {step.path, step.new_path}) {
        if (!path.empty()) changed_directories_.insert(path.has_parent_path() ? path.parent_path() : ".");
      }
    }
    return {};
  }

  static Result<void> make_directory(const std::string& path) {
    if (::mkdir(path.c_str(), 0700) == 0) return {};
    const int cause = errno;
    if (open_path(path, O_DIRECTORY | O_PATH)) return {};
    return system_failure(path, cause);
  }

  static Result<void> set_modified(const std::string& path, WallTime time) {
    const auto seconds = floor<std::chrono::seconds>(time);
    const timespec modified{seconds.time_since_epoch().count(), (time - seconds) / 1ns};
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, modified}};
    if (::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) return system_failure(path);
    return {};
  }

  Result<void> write(const DiskBatch::Step& step, int flags) {
    written_ = TRY(open_path(step.path, O_WRONLY | flags));
    written_path_ = step.path;
    return write_all(written_, step.bytes, step.path);
  }

  static Result<void> synced(int status, std::string_view path) {
    if (status == 0) return {};
    return fail(Errc::outcome_unknown, "cannot sync " + system_failure(path).error().message);
  }

  bool trusts_syncfs_ = syncfs_reports_failures();
  std::set<std::string> changed_directories_;
  std::string written_path_;
  Descriptor written_;
  std::map<std::string, Descriptor> file_systems_;
};

}  // namespace

Result<void> run_batch(const DiskBatch& batch) { return BatchRun().run(batch); }

}  // namespace restante::real
