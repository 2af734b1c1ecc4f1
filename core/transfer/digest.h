#pragma once

#include <string>
#include <string_view>

#include "core/chunks/address.h"
#include "core/codec/record.h"
#include "core/mail/ids.h"

namespace restante::transfer {

// A hash of bytes that come piece by piece, however they are cut. Stored keys rest on it: never change it.
class Digest {
 public:
  void feed(std::string_view bytes);
  mail::BlobId finish() const;

 private:
  std::string block_;  // Begins with the hash of the one before.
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
