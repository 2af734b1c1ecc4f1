#include "core/codec/compression.h"

#include <zstd.h>

#include <memory>

#include "io/result.h"

namespace restante::codec {
namespace {

std::string zstd_frame(std::string_view bytes, int level, bool has_checksum) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, has_checksum ? 1 : 0);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  INVARIANT(ZSTD_isError(size) == 0);
  frame.resize(size);
  return frame;
}

}  // namespace

std::string compress(std::string_view bytes, int level) { return zstd_frame(bytes, level, true); }

std::string compress_unchecked(std::string_view bytes, int level) { return zstd_frame(bytes, level, false); }

std::optional<std::string> decompress(std::string_view frame, std::size_t max_bytes) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > max_bytes) return std::nullopt;  // So are the codes for errors.
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size) return std::nullopt;
  return bytes;
}

}  // namespace restante::codec
