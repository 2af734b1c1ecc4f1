#include "core/transfer/scratch.h"

#include <algorithm>

#include "core/codec/bytes.h"

namespace restante::transfer {

Scratch Scratch::of(mail::Context& context) {
  const std::size_t half_batch = context.limits().batch_messages / 2;
  const Scratch usual;
  return {&context.ports().disk, std::clamp(half_batch, 1UZ, usual.block_records),
          std::clamp(half_batch, 2UZ, usual.sort_blocks)};
}

Result<void> ScratchBlocks::append(std::string_view bytes) {
  if (!file_) file_ = disk_->make_scratch_file();
  blocks_.push_back({start_of(size()) + bytes.size(), codec::crc32c(bytes)});
  if (health_) health_ = file_->append(bytes);
  return health_;
}

Result<std::string> ScratchBlocks::read(std::size_t number) const {
  TRY(health_);
  const Block block = blocks_.at(number);
  std::string bytes = TRY(file_->read(start_of(number), block.end - start_of(number)));
  // Not Errc::corrupt, which callers take for a damaged message.
  if (codec::crc32c(bytes) != block.checksum) return fail(Errc::io, "a temporary file has been damaged");
  return bytes;
}

}  // namespace restante::transfer
