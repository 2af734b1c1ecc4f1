#include "core/transfer/digest.h"

namespace restante::transfer {
namespace {
constexpr std::size_t block_bytes = 64UZ << 10;
}

void Digest::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, block_bytes - block_.size());
    block_ += piece;
    bytes.remove_prefix(piece.size());
    if (block_.size() == block_bytes) block_ = chunks::Address::hash(block_).view();
  }
}

mail::BlobId Digest::finish() const {
  mail::BlobId id;
  chunks::Address::hash(block_).view().copy(id.bytes.data(), id.bytes.size());
  return id;
}

}  // namespace restante::transfer
