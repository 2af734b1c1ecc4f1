#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "core/transfer/files/checksum.h"
#include "io/disk.h"

namespace restante::transfer {

// Writes the files of an export in batches, and notes their checksums on the way. All paths begin with
// `root` and a slash. Several of these can share a root: one begins the export, and finishes it last.
class FileWrites : Pinned {
 public:
  FileWrites(Disk& disk, std::string root) : disk_(disk), root_(std::move(root)) {}

  // Errc::exists if the root is not empty.
  Result<void> begin_export();
  // Only now does the list of checksums get its name, so an export that was cut short has none.
  Result<void> finish_export(const std::string& checksums_path);

  DiskBatch& batch() { return batch_; }  // For directories and times.
  Result<void> create(const std::string& path, std::string bytes);
  // For a file that grows. It has a checksum once it is closed.
  Result<void> open(const std::string& path, std::string bytes = "");
  Result<void> append(const std::string& path, std::string bytes);
  void close(const std::string& path);
  Result<void> flush();  // Durable on success.

 private:
  std::string draft() const;
  std::string_view take(const std::string& path, std::string bytes);
  Result<void> flush_if_large();

  Disk& disk_;
  std::string root_;
  DiskBatch batch_;
  std::deque<std::string> owned_;
  std::size_t bytes_ = 0;
  std::map<std::string, Checksum> open_;
  std::string checksums_;  // Lines that wait to be written.
};

Result<void> check_file_name(std::string_view name);

}  // namespace restante::transfer
