#include "real/posix_log_file.h"

#include <fcntl.h>
#include <unistd.h>

namespace restante::real {
namespace {

Result<void> sync_data(const Descriptor& file, const std::string& path) {
  if (::fdatasync(file.get()) == 0) return {};
  return fail(Errc::outcome_unknown, "cannot sync " + system_failure(path).error().message);
}

// After a failed write-back Linux keeps the pages, and calls them clean. So they are dropped.
Result<Descriptor> open_as_on_disk(const std::string& path) {
  Descriptor file = TRY(open_path(path, O_WRONLY));
  TRY(sync_data(file, path));
  if (const int error = ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED); error != 0)
    return system_failure(path, error);
  return file;
}

class PosixLogFile final : public LogFile {
 public:
  PosixLogFile(Loop& loop, std::string path, Descriptor file)
      : path_(std::move(path)), file_(std::move(file)), writer_(loop, writer_thread_) {}

  Result<void> write(std::uint64_t offset, std::string_view bytes, Site /*site*/) override {
    return offload([&] { return write_and_sync(offset, bytes); }, writer_);
  }

 private:
  Result<void> write_and_sync(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = uninterrupted(
          [&] { return ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
      if (count < 0) return system_failure(path_);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += static_cast<std::uint64_t>(count);
    }
    return sync_data(file_, path_);
  }

  std::string path_;
  Descriptor file_;
  WorkerPool writer_thread_{1};
  PoolWorkers writer_;
};

}  // namespace

Result<std::unique_ptr<LogFile>> open_log_file(Loop& loop, const std::string& path) {
  Descriptor file = TRY(offload([&] { return open_as_on_disk(path); }));
  return std::make_unique<PosixLogFile>(loop, path, std::move(file));
}

}  // namespace restante::real
