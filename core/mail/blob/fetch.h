#pragma once

#include "core/mail/blob/blob.h"

namespace restante::mail {

struct BlobFetch {
  Blob blob;
  ByteRange range;  // An empty one stands for the summary.
  // Where it was last, if that is known.
  std::optional<PackPlace> place;
  bool is_surely_loose = false;

  Result<BlobPiece> piece;  // It has at least the first byte of the range.
};

// Looks each blob up, and reads its chunk or its blocks. A packer can move it in between. So where the bytes
// are missing it looks again, and they are Errc::corrupt only if the blob has stayed where it was.
void fetch_pieces(ObjectStore& store, const AccountId& account, std::span<BlobFetch> fetches,
                  coord::ByteCache* blocks);

}  // namespace restante::mail
