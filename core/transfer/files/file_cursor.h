#pragma once

#include "io/disk.h"

namespace restante::transfer {

// Reads a file line by line, with bounded memory. A view ends with the next call.
class FileCursor {
 public:
  static constexpr std::size_t longest_piece = 8192;

  FileCursor(Disk& disk, std::string path) : disk_(&disk), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  std::uint64_t offset() const { return offset_; }
  void seek(std::uint64_t offset) { offset_ = offset; }

  // What comes next: at least `longest_piece` bytes, unless the file ends.
  Result<std::string_view> peek();
  // The rest of the line with its LF, or the next piece of a long one. Empty at the end.
  Result<std::string_view> piece();

 private:
  Disk* disk_;
  std::string path_;
  std::uint64_t offset_ = 0;
  std::uint64_t buffered_from_ = 0;
  std::string buffer_;
  bool has_end_ = false;
};

}  // namespace restante::transfer
