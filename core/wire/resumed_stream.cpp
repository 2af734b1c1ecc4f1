#include "core/wire/resumed_stream.h"

namespace restante::wire {
namespace {

class ResumedStream final : public Stream {
 public:
  ResumedStream(std::unique_ptr<Stream> stream, std::string unread, Endpoint peer)
      : stream_(std::move(stream)), unread_(std::move(unread)), peer_(std::move(peer)) {}

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    if (unread_.empty()) return stream_->read(buffer, deadline);
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.erase(0, count).shrink_to_fit();
    return count;
  }
  Result<void> write(std::string_view bytes, Instant deadline) override {
    return stream_->write(bytes, deadline);
  }
  const Endpoint& peer() const override { return peer_; }

 private:
  std::unique_ptr<Stream> stream_;
  std::string unread_;
  Endpoint peer_;
};

}  // namespace

std::unique_ptr<Stream> resume(std::unique_ptr<Stream> stream, std::string unread, Endpoint peer) {
  return std::make_unique<ResumedStream>(std::move(stream), std::move(unread), std::move(peer));
}

}  // namespace restante::wire
