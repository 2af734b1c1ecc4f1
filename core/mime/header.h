#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace restante::mime {

// Finds where a message's header ends, in bytes that come piece by piece. Lines end in CRLF or LF.
class HeaderEnd {
 public:
  void feed(std::string_view bytes);

  bool found() const { return found_; }
  // With the empty line. A message without one is all header.
  std::uint64_t header_bytes() const { return header_bytes_; }

 private:
  std::uint64_t header_bytes_ = 0;
  std::uint64_t line_bytes_ = 0;
  char previous_ = '\n';
  bool found_ = false;
};

// The fields of `header` that `names` lists, or with `listed` false the others, and then an empty line.
std::string select_fields(std::string_view header, std::span<const std::string> names, bool listed);

}  // namespace restante::mime
