#include "real/posix_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <map>

#include "real/lmdb_kv.h"
#include "real/posix_batch.h"
#include "real/posix_log_file.h"

namespace restante::real {
namespace {

Result<std::string> read_at(const Descriptor& file, std::uint64_t size, const FileRange& range) {
  std::string bytes(std::min(range.length, size - std::min(size, range.offset)), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = uninterrupted([&] {
      return ::pread(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(range.offset + done));
    });
    if (count < 0) return system_failure(range.path);
    if (count == 0) bytes.resize(done);
    done += static_cast<std::size_t>(count);
  }
  return bytes;
}

Result<std::string> read_range(const FileRange& range) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | (range.follows_link ? 0 : O_NOFOLLOW);
  const int number = uninterrupted([&] { return ::open(range.path.c_str(), flags); });
  const bool is_special = number < 0 && (errno == ENXIO || (errno == ELOOP && !range.follows_link));
  if (is_special) return fail(Errc::invalid, range.path + ": not a regular file");
  const Descriptor file = TRY(Descriptor::checked(number, range.path));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return system_failure(range.path);
  if (!S_ISREG(status.st_mode)) return fail(Errc::invalid, range.path + ": not a regular file");

  return read_at(file, static_cast<std::uint64_t>(status.st_size), range);
}

DirectoryEntry::Kind kind_of(unsigned type) {
  if (type == DT_REG) return DirectoryEntry::Kind::file;
  return type == DT_DIR ? DirectoryEntry::Kind::directory : DirectoryEntry::Kind::other;
}

Result<DirectoryEntry::Kind> kind_of(DIR* directory, const dirent& entry) {
  unsigned type = entry.d_type;
  if (type == DT_UNKNOWN) {
    struct stat status{};
    if (::fstatat(::dirfd(directory), std::data(entry.d_name), &status, AT_SYMLINK_NOFOLLOW) != 0)
      return system_failure(std::data(entry.d_name));
    type = IFTODT(status.st_mode);
  }
  return kind_of(type);
}

// std::filesystem takes twice as long, and a chunk store lists millions of names.
class DirectoryStream {
 public:
  explicit DirectoryStream(std::string path) : path_(std::move(path)) {}

  // Fewer than `most` only at the end.
  Result<std::vector<DirectoryEntry>> next(std::size_t most) {
    if (!stream_) stream_.reset(::opendir(path_.c_str()));
    if (!stream_) return system_failure(path_);
    std::vector<DirectoryEntry> entries;
    while (entries.size() < most) {
      errno = 0;
      const dirent* entry = ::readdir(stream_.get());  // NOLINT(concurrency-mt-unsafe): the stream is ours.
      if (entry == nullptr && errno != 0) return system_failure(path_);
      if (entry == nullptr) break;
      const std::string_view name = std::data(entry->d_name);
      if (name == "." || name == "..") continue;
      const auto kind = kind_of(stream_.get(), *entry);
      TRY(tolerate(Errc::not_found, kind));
      if (kind) entries.push_back({std::string(name), *kind});
    }
    return entries;
  }

 private:
  std::string path_;
  std::unique_ptr<DIR, int (*)(DIR*)> stream_{nullptr, ::closedir};
};

class PosixScratchFile final : public ScratchFile {
 public:
  PosixScratchFile(Descriptor file, const std::string& directory)
      : file_(std::move(file)), what_("a temporary file in " + directory) {}

  Result<void> append(std::string_view bytes) override {
    size_ += bytes.size();
    return offload([&] { return write_all(file_, bytes, what_); });
  }

  Result<std::string> read(std::uint64_t offset, std::uint64_t length) override {
    return offload([&, size = size_] { return read_at(file_, size, {what_, offset, length}); });
  }

 private:
  Descriptor file_;
  std::string what_;
  std::uint64_t size_ = 0;
};

Result<FileStatus> status_behind(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return system_failure(path);
  const Duration modified = status.st_mtim.tv_sec * 1s + floor<Duration>(status.st_mtim.tv_nsec * 1ns);
  return FileStatus{kind_of(IFTODT(status.st_mode)), static_cast<std::uint64_t>(status.st_size),
                    WallTime(modified)};
}

Result<struct stat> own_status(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return system_failure(path);
  return status;
}

// The highest directory above `directory` that is still on its file system.
Result<std::filesystem::path> top_of_volume(const std::string& directory) {
  std::error_code error;
  std::filesystem::path top = std::filesystem::canonical(directory, error);
  if (error) return system_failure(directory, error.value());
  const dev_t volume = TRY(own_status(top)).st_dev;
  while (top.has_relative_path() && TRY(own_status(top.parent_path())).st_dev == volume)
    top = top.parent_path();
  return top;
}

class PosixFileLock final : public FileLock {
 public:
  explicit PosixFileLock(Descriptor file) : file_(std::move(file)) {}

 private:
  Descriptor file_;
};

Result<std::unique_ptr<FileLock>> take_lock(const std::string& path, int flags) {
  Descriptor file = TRY(open_path(path, flags));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return system_failure(path);
  return std::make_unique<PosixFileLock>(std::move(file));
}

}  // namespace

Result<void> PosixDisk::apply(const DiskBatch& batch) {
  return offload([&] { return run_batch(batch); });
}

std::vector<Result<std::string>> PosixDisk::read(std::span<const FileRange> ranges) {
  return offload([&] {
    std::vector<Result<std::string>> answers;
    for (const FileRange& range : ranges) answers.push_back(read_range(range));
    return answers;
  });
}

Result<std::uint64_t> PosixDisk::size_of(const std::string& path) {
  const FileStatus found = TRY(status_of(path));
  if (found.kind != DirectoryEntry::Kind::file) return fail(Errc::invalid, path + " is not a regular file");
  return found.size;
}

std::vector<Result<FileStatus>> PosixDisk::status(std::span<const std::string> paths) {
  return offload([&] {
    std::vector<Result<FileStatus>> answers;
    for (const std::string& path : paths) answers.push_back(status_behind(path));
    return answers;
  });
}

Result<std::uint64_t> PosixDisk::space_of(const std::string& path) {
  return TRY(offload([&] { return own_status(path); })).st_blocks * S_BLKSIZE;
}

Result<std::vector<DirectoryEntry>> PosixDisk::list(const std::string& directory) {
  return offload([&] { return DirectoryStream(directory).next(SIZE_MAX); });
}

Result<void> PosixDisk::list_in_pages(const std::string& directory, const PageVisitor& visit) {
  constexpr std::size_t entries_in_page = 1024;
  for (DirectoryStream stream(directory);;) {
    const std::vector<DirectoryEntry> page = TRY(offload([&] { return stream.next(entries_in_page); }));
    TRY(visit(page));
    if (page.size() < entries_in_page) return {};
  }
}

// A restore must also work on a machine that has no directory for temporary files.
std::unique_ptr<ScratchFile> PosixDisk::make_scratch_file() {
  std::error_code ignored;
  const std::string directory = std::filesystem::temp_directory_path(ignored);
  Result<Descriptor> file = offload([&] { return open_path(directory, O_TMPFILE | O_RDWR | O_EXCL); });
  return file ? std::make_unique<PosixScratchFile>(*std::move(file), directory) : Disk::make_scratch_file();
}

// The store asks before every write. Any answer is some milliseconds old by the time of the commit, so one
// that shows plenty may serve for that long.
Result<PosixDisk::Room> PosixDisk::room_in(const std::string& directory) {
  constexpr std::uint64_t plenty_of_bytes = 1ULL << 30;
  constexpr std::uint64_t plenty_of_inodes = 100'000;
  const Instant now = loop_.now();
  if (now < room_holds_until_ && directory == room_directory_) return room_;

  struct statvfs status{};
  if (::statvfs(directory.c_str(), &status) != 0) return system_failure(directory);
  // A file system that makes inodes as it goes, such as Btrfs, reports that it has none.
  room_ = {status.f_bavail * status.f_frsize, status.f_files == 0 ? UINT64_MAX : status.f_favail};
  room_directory_ = directory;
  room_holds_until_ = room_.bytes >= plenty_of_bytes && room_.inodes >= plenty_of_inodes ? now + 2ms : now;
  return room_;
}

Result<std::uint64_t> PosixDisk::free_bytes(const std::string& directory) {
  return TRY(room_in(directory)).bytes;
}

Result<std::uint64_t> PosixDisk::free_inodes(const std::string& directory) {
  return TRY(room_in(directory)).inodes;
}

Result<bool> PosixDisk::exists(const std::string& path) {
  if (::access(path.c_str(), F_OK) == 0) return true;
  if (errno == ENOENT) return false;
  return system_failure(path);
}

Result<std::unique_ptr<FileLock>> PosixDisk::lock(const std::string& path) {
  return offload([&] { return take_lock(path, O_RDWR | O_CREAT); });
}

// A directory needs no creating, so users who share the volume need not share a writable place.
Result<std::unique_ptr<FileLock>> PosixDisk::lock_volume(const std::string& directory) {
  return offload([&]() -> Result<std::unique_ptr<FileLock>> {
    return take_lock(TRY(top_of_volume(directory)), O_RDONLY | O_DIRECTORY);
  });
}

Result<std::unique_ptr<LogFile>> PosixDisk::open_log(const std::string& path, Site /*site*/) {
  return open_log_file(loop_, path);
}

Result<std::unique_ptr<Kv>> PosixDisk::open_kv(const std::string& directory) {
  return open_lmdb(loop_, directory);
}

}  // namespace restante::real
