#pragma once

#include "core/index/segment_builder.h"
#include "core/search/text.h"

namespace restante::search {

inline constexpr std::size_t no_limit = SIZE_MAX;

// Hands a message's terms and header to `sink`, perhaps on another thread. Returns false if it has stopped
// short, because the text passes `text_bytes` or the header is too long to store.
Result<bool> analyse(mail::BlobReader& blob, const Preparation& preparation, std::size_t text_bytes,
                     index::DocumentSink& sink);

// A document is named after one UID of one mailbox, and never changes.
struct DocumentId {
  static DocumentId parse(std::string_view id);  // With UID 0 if it is none.
  std::string text() const;

  std::string_view mailbox;  // Its id, in hex.
  mail::Uid uid = 0;
};

}  // namespace restante::search
