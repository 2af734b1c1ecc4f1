#pragma once

#include <memory>

#include "core/mail/mailbox/mailbox_records.h"
#include "core/transfer/files/file_writes.h"
#include "core/transfer/report.h"

namespace restante::transfer {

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
void make_maildir(FileWrites& files, const std::string& path);

}  // namespace restante::transfer
