#pragma once

#include <memory>

#include "core/transfer/files/from_line.h"
#include "core/transfer/report.h"
#include "core/transfer/source.h"
#include "io/disk.h"

namespace restante::transfer {

// One folder on a disk, in one format. The calls are those of Source.
class FolderFiles : public Port {
 public:
  virtual Result<FolderListing> list() = 0;
  virtual Result<void> read(std::span<const Listed> messages, Receiver& receiver) = 0;
  virtual std::string place_of(const Listed& message) const = 0;
};

// The files are on the disk of `scratch`. `parts` are those of "new" and "cur" that the directory has.
std::unique_ptr<FolderFiles> open_maildir(const Scratch& scratch, std::string directory,
                                          std::set<std::string> parts, Report& report);
std::unique_ptr<FolderFiles> open_mbox(const Scratch& scratch, std::string file, Report& report,
                                       LocalZone zone = {});
// Files of one message each, by their paths.
std::unique_ptr<FolderFiles> open_message_files(const Scratch& scratch, Spool<std::string>::Cursor files,
                                                Report& report, LocalZone zone = {});

inline constexpr const char* changed_while_listed =
    "it changed while it was listed, so a message may have been missed; run it again";
inline constexpr const char* forwarded_keyword = "$Forwarded";
std::string lacking_keywords(std::uint64_t messages);  // For a Report.

// A file's time, within the years that IMAP can spell.
wire::DateTime date_of(WallTime time);
// Unless IMAP could not spell it, or there are too many.
bool add_keyword(mail::Flags& flags, std::string_view keyword);
// Errc::invalid, naming the cause, for a file that has to be unpacked first.
Result<void> check_unpacked(std::string_view start);

}  // namespace restante::transfer
