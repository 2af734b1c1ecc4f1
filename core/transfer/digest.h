#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/chunks/address.h"
#include "core/codec/record.h"
#include "core/mail/ids.h"
#include "core/transfer/source.h"

namespace restante::transfer {

// A hash of bytes that come piece by piece, however they are cut. Stored keys rest on it: never change it.
class Digest {
 public:
  void feed(std::string_view bytes);
  mail::BlobId finish() const;

 private:
  std::string block_;  // Begins with the hash of the one before.
};

// Keeps the digest of each message that it receives, or why it has none.
class Digests final : public Receiver {
 public:
  Result<void> write(std::string_view bytes) override;
  Result<void> end(std::size_t index, const Result<void>& outcome) override;
  const Result<mail::BlobId>& of(std::size_t index) const { return found_.at(index); }

 private:
  Digest digest_;
  std::map<std::size_t, Result<mail::BlobId>> found_;
};

// For Listed::key.
mail::BlobId key_of(const auto&... parts) {
  codec::Writer writer;
  (writer.put(parts), ...);
  Digest digest;
  digest.feed(std::move(writer).finish());
  return digest.finish();
}

}  // namespace restante::transfer
