#pragma once

#include <functional>

#include "core/mail/ids.h"
#include "core/transfer/files/file_cursor.h"
#include "core/transfer/files/mbox_fields.h"

namespace restante::transfer {

struct ScannedMessage {
  std::string from_line;
  MboxFields fields;         // Those of its state, and Date.
  mail::BlobId digest;       // Of all else, whatever its line ends.
  std::uint64_t size = 0;    // With CRLF, and without the fields of a server.
  bool is_exported = false;  // By us.
};

struct ScanOptions {
  bool is_mbox = true;  // Else the message is the whole file, and nothing in it is quoted.
  bool hides_server_fields = false;
  std::function<void(std::string_view)> sink;  // Gets the message, unquoted, with its own line ends.
  bool ends_with_header = false;               // For its fields alone.
};

// Reads the message at the cursor, and leaves that at the next. `disk` is the cursor's.
Result<ScannedMessage> scan_message(Disk& disk, FileCursor& cursor, const ScanOptions& options);

// Passes a byte order mark and empty lines. Returns whether anything follows.
Result<bool> skip_to_message(FileCursor& cursor);

}  // namespace restante::transfer
