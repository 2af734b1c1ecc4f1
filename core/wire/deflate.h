#pragma once

#include <memory>
#include <string>

#include "io/network.h"

namespace restante::wire {

// Raw DEFLATE in both directions (RFC 4978), over a Stream that outlives it.
class Deflate : public Stream {
 public:
  // `unread` has come from `stream` already, and is compressed.
  static Result<std::unique_ptr<Deflate>> over(Stream& stream, std::string unread);

  // For a peer that has stopped compressing: the plain bytes that have come behind its last flush.
  virtual std::string finish() = 0;
};

}  // namespace restante::wire
