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

Result<void> Digests::write(std::string_view bytes) {
  digest_.feed(bytes);
  return {};
}

Result<void> Digests::end(std::size_t index, const Result<void>& outcome) {
  const mail::BlobId digest = std::exchange(digest_, {}).finish();
  found_.emplace(index, outcome ? Result<mail::BlobId>(digest) : std::unexpected(outcome.error()));
  return {};
}

}  // namespace restante::transfer
