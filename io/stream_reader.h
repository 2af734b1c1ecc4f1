#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "io/network.h"

namespace restante {

// Reads lines and counted bytes from a Stream through a small buffer. Each wait for more bytes may last
// up to `patience`. Errors are the Stream's.
class StreamReader {
 public:
  StreamReader(Stream& stream, Duration patience) : stream_(stream), patience_(patience) {}

  // The unread bytes, at least one. The view ends with the next call that reads.
  Result<std::string_view> peek();
  void skip(std::size_t count);

  // Between one and `most` bytes, valid as for peek().
  Result<std::string_view> some(std::size_t most);
  Result<std::string> exactly(std::size_t count);

  // The next line, without its LF or CRLF. Errc::too_large past `limit`, with the rest left unread.
  Result<std::string> line(std::size_t limit);

  std::string_view buffered() const { return std::string_view(buffer_).substr(begin_, end_ - begin_); }
  // Gives back the memory that a busy time has earned. The buffer must be empty.
  void shrink();
  void set_patience(Duration patience) { patience_ = patience; }

 private:
  Stream& stream_;
  Duration patience_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace restante
