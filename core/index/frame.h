#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/result.h"

// What every file of an index has around its body: a magic and a version, and then a footer with the CRC-32C
// of all before it. See docs/internals/index-format.md.
namespace restante::index {

inline constexpr std::size_t header_bytes = 8;
inline constexpr std::size_t footer_bytes = 12;

struct FileType {
  std::string_view magic;
  std::uint32_t version = 0;  // The newest that this build reads.
};

inline constexpr FileType commit_type{"OIXC", 3};
inline constexpr FileType pack_type{"OIXK", 1};

std::unexpected<Error> corrupt(std::string_view file, std::string_view why);
std::unexpected<Error> unsupported(std::string_view file, std::string_view why);

std::string header_of(const FileType& type);
std::string footer_after(std::uint32_t checksum_so_far);
std::uint32_t checksum_in(std::string_view footer);
std::string frame(const FileType& type, std::string_view body);

// Checks a file that comes piece by piece. The version is judged last, so that only an intact file is ever
// called unsupported.
class FrameCheck {
 public:
  void feed(std::string_view bytes);
  Result<std::uint32_t> finish(std::string_view file, const FileType& type) const;  // Returns the version.
  std::uint32_t checksum() const { return checksum_in(footer_); }  // Once that has succeeded.

 private:
  std::uint64_t length_ = 0;
  std::uint32_t crc_ = 0;  // Of all before `footer_`.
  std::string header_;
  std::string footer_;
};

struct Unframed {
  std::uint32_t version = 0;
  std::string_view body;
};
Result<Unframed> unframe(std::string_view file, const FileType& type, std::string_view bytes);

}  // namespace restante::index
