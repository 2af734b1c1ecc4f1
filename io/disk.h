#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/clock.h"
#include "io/kv.h"
#include "io/port.h"
#include "io/result.h"

namespace restante {

// Changes to a Disk, to be made in order. Nothing survives a power cut until a sync covers it, and a
// file's bytes and its name need a sync each. Until then any part can be lost, kept or garbled.
class DiskBatch {
 public:
  enum class Action : std::uint8_t {
    make_directory,
    create,
    append,
    rename,
    remove,
    set_modified,
    sync_file,
    sync_directory,
    sync_file_system
  };
  struct Step {
    Action action;
    std::string path;
    std::string new_path;
    std::string_view bytes;
    Site site;
    WallTime time;
  };

  // Fine if the directory exists.
  DiskBatch& make_directory(std::string path);
  // Errc::exists if the name is taken. `bytes` are borrowed until the batch has been applied.
  DiskBatch& create(std::string path, std::string_view bytes);
  DiskBatch& append(std::string path, std::string_view bytes);
  // Replaces a file at `to` in one step.
  DiskBatch& rename(std::string from, std::string to);
  // Removes a file or an empty directory. Fine if there is none.
  DiskBatch& remove(std::string path);
  // Of a file. Only sync_file_system() makes it durable.
  DiskBatch& set_modified(std::string path, WallTime time);

  // Makes the file's bytes and length durable, but not its name.
  DiskBatch& sync_file(std::string path, Site site = Site::current());
  // Makes durable which names the directory holds, but not what is behind them.
  DiskBatch& sync_directory(std::string path, Site site = Site::current());
  // Both, for the whole file system that holds the directory `path`: cheaper than many small syncs.
  DiskBatch& sync_file_system(std::string path, Site site = Site::current());

  const std::vector<Step>& steps() const { return steps_; }

 private:
  DiskBatch& add(Step step);

  std::vector<Step> steps_;
};

struct FileRange {
  std::string path;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  bool follows_link = true;  // Else a symbolic link at `path` is no regular file.
};

struct DirectoryEntry {
  enum class Kind : std::uint8_t { file, directory, other };
  std::string name;
  Kind kind = Kind::other;
};

struct FileStatus {
  DirectoryEntry::Kind kind = DirectoryEntry::Kind::other;
  std::uint64_t size = 0;
  WallTime modified;
};

// Held until it is destroyed or its process ends.
class FileLock : public Port {};

// Room for what does not fit in memory. It has no name, and ends with this object or its process.
class ScratchFile : public Port {
 public:
  // After a failure, the file is of no further use.
  virtual Result<void> append(std::string_view bytes) = 0;
  // Cut short only by the end of the file.
  virtual Result<std::string> read(std::uint64_t offset, std::uint64_t length) = 0;
};

// A file that is overwritten in place, so that a sync seldom has more to do than write the bytes.
class LogFile : public Port {
 public:
  // Durable on success. `offset` is at most the file's size. After a failure or a power cut the bytes of this
  // range may be anything, and no others have changed. One call at a time.
  virtual Result<void> write(std::uint64_t offset, std::string_view bytes, Site site = Site::current()) = 0;
};

// The file systems of one machine. Calls suspend and ignore cancellation, unless they say otherwise.
class Disk : public Port {
 public:
  // Stops at the first step that fails; the steps before it stay, and a failed write may leave a part.
  //   Errc::outcome_unknown  A sync failed. What it covered may be lost although it still reads back and
  //                          the next sync succeeds, so never retry: write the bytes anew, or stop.
  virtual Result<void> apply(const DiskBatch& batch) = 0;

  // One answer for each range, cut short only by the end of the file.
  //   Errc::not_found  There is no such file.
  //   Errc::invalid    It is not a regular file.
  virtual std::vector<Result<std::string>> read(std::span<const FileRange> ranges) = 0;
  Result<std::string> read_one(const FileRange& range);

  // With the errors of read().
  virtual Result<std::uint64_t> size_of(const std::string& path) = 0;

  // One answer for each path. Links are followed.
  virtual std::vector<Result<FileStatus>> status(std::span<const std::string> paths) = 0;
  Result<FileStatus> status_of(const std::string& path);

  // What the file takes of the disk, which for a sparse one is less than its size. A link is not followed.
  virtual Result<std::uint64_t> space_of(const std::string& path) = 0;

  // In no particular order. A symbolic link is of Kind::other, and an entry of unknown kind is a failure.
  virtual Result<std::vector<DirectoryEntry>> list(const std::string& directory) = 0;

  // The same in pages, for a directory of any size. The visitor may suspend, and its error ends the call. A
  // name that comes or goes meanwhile may be listed or not. By default, all of list() is one page.
  using PageVisitor = std::function<Result<void>(std::span<const DirectoryEntry>)>;
  virtual Result<void> list_in_pages(const std::string& directory, const PageVisitor& visit);

  // By default, it is in memory.
  virtual std::unique_ptr<ScratchFile> make_scratch_file();

  // These do not suspend.
  virtual Result<std::uint64_t> free_bytes(const std::string& directory) = 0;
  virtual Result<std::uint64_t> free_inodes(const std::string& /*directory*/) { return UINT64_MAX; }

  // By default it asks status(), and so suspends. The ports of this project do not.
  virtual Result<bool> exists(const std::string& path);

  // Creates the file if need be. Errc::busy if any process, this one included, holds it.
  virtual Result<std::unique_ptr<FileLock>> lock(const std::string& path) = 0;

  // One lock for the whole file system that holds `directory`, whoever asks and by whichever path.
  // Errc::busy if it is held; any other error says that there is no such lock here.
  virtual Result<std::unique_ptr<FileLock>> lock_volume(const std::string& directory) = 0;

  // Of a file that exists. Whatever it then reads as is durable, also after a sync that has failed. With the
  // errors of apply(); by default, Errc::unsupported.
  virtual Result<std::unique_ptr<LogFile>> open_log(const std::string& path, Site site = Site::current());

  // Opens the Kv in an existing directory, or creates one there. Whatever it then reads is durable, once
  // the caller has synced the directory. At most one Kv may be open on a directory.
  virtual Result<std::unique_ptr<Kv>> open_kv(const std::string& directory) = 0;
};

}  // namespace restante
