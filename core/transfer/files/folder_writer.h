#pragma once

#include <deque>
#include <memory>

#include "core/mail/mailbox/mailbox_records.h"
#include "core/transfer/report.h"

namespace restante::transfer {

// A DiskBatch that owns its bytes, and is applied whenever it has grown large.
class FileWrites : Pinned {
 public:
  FileWrites(Disk& disk, std::string root) : disk_(disk), root_(std::move(root)) {}

  DiskBatch& batch() { return batch_; }
  Result<void> create(const std::string& path, std::string bytes);
  Result<void> append(const std::string& path, std::string bytes);
  Result<void> flush();  // Durable on success.

 private:
  Result<void> flush_if_large();

  Disk& disk_;
  std::string root_;
  DiskBatch batch_;
  std::deque<std::string> owned_;
  std::size_t bytes_ = 0;
};

// One mailbox on its way to a disk, in one format. Its messages come by rising UID, each in pieces.
class FolderWriter : public Port {
 public:
  virtual Result<void> begin(const mail::Message& message) = 0;
  virtual Result<void> write(std::string_view bytes) = 0;
  virtual Result<void> end() = 0;
  virtual Result<void> finish() = 0;
};

struct FolderTarget {
  FileWrites& files;
  std::string directory;  // Of the whole export.
  std::string mailbox;
  const mail::MailboxHeader& header;
  Report& report;
};

// Errc::too_large if the name does not fit a file system.
Result<std::unique_ptr<FolderWriter>> write_maildir(const FolderTarget& target);
Result<std::unique_ptr<FolderWriter>> write_mbox(const FolderTarget& target);
std::string maildir_path_of(const std::string& directory, const std::string& mailbox);
Result<void> check_file_name(std::string_view name);

}  // namespace restante::transfer
