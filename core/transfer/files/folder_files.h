#pragma once

#include <memory>

#include "core/transfer/report.h"
#include "core/transfer/source.h"
#include "io/disk.h"

namespace restante::transfer {

// One folder on a disk, in one format. The calls are those of Source.
class FolderFiles : public Port {
 public:
  virtual Result<FolderListing> list() = 0;
  virtual Result<void> read(std::span<const std::size_t> indexes, Receiver& receiver) = 0;
  virtual std::string place_of(std::size_t index) const = 0;
};

std::unique_ptr<FolderFiles> open_maildir(Disk& disk, std::string directory, Report& report);
// An mbox file, or files of one message each.
std::unique_ptr<FolderFiles> open_mbox(Disk& disk, std::string file, Report& report);
std::unique_ptr<FolderFiles> open_message_files(Disk& disk, std::vector<std::string> files, Report& report);

// A file's time, within the years that IMAP can spell.
wire::DateTime date_of(WallTime time);
// Unless IMAP could not spell it, or there are too many.
bool add_keyword(mail::Flags& flags, std::string_view keyword);
// Errc::invalid, naming the cause, for a file that has to be unpacked first.
Result<void> check_unpacked(std::string_view start);

}  // namespace restante::transfer
