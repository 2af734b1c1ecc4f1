#include "core/codec/record.h"

#include <fmt/core.h>

namespace restante::codec {

Result<void> Reader::expect(const Format& format) {
  const std::uint64_t version = varint();
  if (version > format.version) {
    return fail(Errc::unsupported, fmt::format("{}: format {} is newer than this program's {}", format.name,
                                               version, format.version));
  }
  intact_ = intact_ && version > 0;
  version_ = version;
  return {};
}

Result<void> Reader::finish(const Format& format) const {
  if (intact_ && rest_.empty()) return {};
  return fail(Errc::corrupt, fmt::format("{}: the record is damaged", format.name));
}

// Only the shortest form is accepted, so equal records are equal bytes, which guards rely on.
std::uint64_t Reader::varint() {
  std::uint64_t number = 0;
  for (int shift = 0; intact_ && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    if ((shift == 63 && byte > 1) || (shift > 0 && byte == 0)) break;
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  intact_ = false;
  return 0;
}

std::string_view Reader::take(std::uint64_t count) {
  intact_ = intact_ && count <= rest_.size();
  if (!intact_) return {};
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

}  // namespace restante::codec
