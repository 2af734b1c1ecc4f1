#include "core/index/frame.h"

#include <fmt/core.h>

#include "core/codec/record.h"

namespace restante::index {
namespace {

constexpr std::string_view footer_magic = "OIXF";
constexpr std::uint32_t crc32c_algorithm = 1;

std::uint32_t number_at(std::string_view bytes, std::size_t offset) {
  return codec::Reader(bytes.substr(offset)).fixed<std::uint32_t>();
}

}  // namespace

std::unexpected<Error> corrupt(std::string_view file, std::string_view why) {
  return fail(Errc::corrupt, fmt::format("{} is corrupt: {}", file, why));
}

std::unexpected<Error> unsupported(std::string_view file, std::string_view why) {
  return fail(Errc::unsupported, fmt::format("{} is unsupported: {}", file, why));
}

std::string header_of(const FileType& type) {
  std::string header(type.magic);
  codec::put_fixed(header, type.version);
  return header;
}

std::string footer_after(std::uint32_t checksum_so_far) {
  std::string footer(footer_magic);
  codec::put_fixed(footer, crc32c_algorithm);
  codec::put_fixed(footer, codec::crc32c(footer, checksum_so_far));
  return footer;
}

std::uint32_t checksum_in(std::string_view footer) { return number_at(footer, 8); }

std::string frame(const FileType& type, std::string_view body) {
  std::string bytes = header_of(type).append(body);
  return bytes + footer_after(codec::crc32c(bytes));
}

void FrameCheck::feed(std::string_view bytes) {
  length_ += bytes.size();
  header_ += bytes.substr(0, header_bytes - header_.size());
  footer_ += bytes;
  const std::size_t passed = footer_.size() - std::min(footer_.size(), footer_bytes);
  crc_ = codec::crc32c(std::string_view(footer_).substr(0, passed), crc_);
  footer_.erase(0, passed);
}

Result<std::uint32_t> FrameCheck::finish(std::string_view file, const FileType& type) const {
  if (length_ < header_bytes + footer_bytes) return corrupt(file, "it is too short for a frame");
  if (!header_.starts_with(type.magic)) return corrupt(file, fmt::format("its magic is not {}", type.magic));
  if (!footer_.starts_with(footer_magic)) return corrupt(file, "it has no footer magic");
  if (number_at(footer_, 4) != crc32c_algorithm) return corrupt(file, "its checksum algorithm is unknown");
  if (footer_ != footer_after(crc_)) return corrupt(file, "it fails its checksum");
  const std::uint32_t version = number_at(header_, 4);
  if (version == 0) return corrupt(file, "its version is 0");
  if (version > type.version)
    return unsupported(file,
                       fmt::format("version {} is newer than this program's {}", version, type.version));
  return version;
}

Result<Unframed> unframe(std::string_view file, const FileType& type, std::string_view bytes) {
  FrameCheck check;
  check.feed(bytes);
  const std::uint32_t version = TRY(check.finish(file, type));
  return Unframed{version, bytes.substr(header_bytes, bytes.size() - header_bytes - footer_bytes)};
}

}  // namespace restante::index
