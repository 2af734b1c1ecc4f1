#include "io/stream_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/scheduler.h"

namespace restante {
namespace {

constexpr std::size_t smallest_buffer = 4UZ << 10;
constexpr std::size_t largest_buffer = 64UZ << 10;

// Also without a last CR whose LF has not come yet.
std::string_view without_ending(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

Result<std::string_view> StreamReader::peek() {
  if (begin_ == end_) {
    // Only a peer that fills the buffer earns a larger one, which keeps idle connections small.
    if (end_ == buffer_.size()) buffer_.resize(std::clamp(end_ * 4, smallest_buffer, largest_buffer));
    begin_ = end_ = 0;
    end_ = TRY(stream_.read(buffer_, deadline_in(patience_)));
  }
  return buffered();
}

void StreamReader::shrink() {
  INVARIANT(begin_ == end_);
  begin_ = end_ = 0;
  if (buffer_.size() > smallest_buffer) std::string().swap(buffer_);
}

void StreamReader::skip(std::size_t count) {
  INVARIANT(count <= end_ - begin_);
  begin_ += count;
}

Result<std::string_view> StreamReader::some(std::size_t most) {
  const std::string_view bytes = TRY(peek()).substr(0, most);
  skip(bytes.size());
  return bytes;
}

Result<std::string> StreamReader::exactly(std::size_t count) {
  std::string bytes;
  while (bytes.size() < count) bytes += TRY(some(count - bytes.size()));
  return bytes;
}

Result<std::string> StreamReader::line(std::size_t limit) {
  std::string text;
  while (!text.ends_with('\n')) {
    const std::string_view bytes = TRY(peek());
    const std::size_t length = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    text += bytes.substr(0, length);
    if (without_ending(text).size() > limit) {
      return fail(Errc::too_large, fmt::format("a line is longer than {} bytes", limit));
    }
    skip(length);
  }
  text.resize(without_ending(text).size());
  return text;
}

}  // namespace restante
