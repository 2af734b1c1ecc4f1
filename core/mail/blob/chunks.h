#pragma once

#include "core/mail/blob/blob.h"

// The objects of a loose blob, for the readers in this folder.
namespace restante::mail {

inline constexpr std::size_t max_summary_bytes = 64UZ << 10;

// With an empty `range` only the summary, and else the chunk in which that begins.
ReadOp chunk_request(const AccountId& account, const Blob& blob, ByteRange range);
Result<BlobPiece> accept_chunk(const Blob& blob, ByteRange range, const ReadOp& request,
                               Result<ObjectView> view);

// If the last chunk is still there. A failure costs nothing.
void replace_summary(ObjectStore& store, const AccountId& account, const Blob& blob,
                     const std::string& summary);

}  // namespace restante::mail
