#include "core/transfer/files/file_cursor.h"

namespace restante::transfer {
namespace {
constexpr std::uint64_t buffer_bytes = 256U << 10;
}

Result<std::string_view> FileCursor::peek() {
  const std::uint64_t needed = has_end_ ? offset_ : offset_ + longest_piece;
  if (offset_ < buffered_from_ || needed > buffered_from_ + buffer_.size()) {
    buffer_ = TRY(disk_->read_one({path_, offset_, buffer_bytes}));
    buffered_from_ = offset_;
    has_end_ = buffer_.size() < buffer_bytes;
  }
  return std::string_view(buffer_).substr(offset_ - buffered_from_);
}

Result<std::string_view> FileCursor::piece() {
  std::string_view piece = TRY(peek()).substr(0, longest_piece);
  if (const std::size_t end = piece.find('\n'); end != std::string_view::npos)
    piece = piece.substr(0, end + 1);
  offset_ += piece.size();
  return piece;
}

}  // namespace restante::transfer
