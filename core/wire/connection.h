#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/wire/deflate.h"
#include "io/stream_reader.h"
#include "io/tls.h"

namespace restante::wire {

// A Stream with a buffer each way. Output leaves before any wait for input, so pipelined requests get
// their replies in one packet and a peer never waits for one. Each wait may last up to `patience`.
class Connection : Pinned {
 public:
  Connection(std::unique_ptr<Stream> stream, Duration patience);

  StreamReader& input() { return input_; }
  Stream& stream() { return *stream_; }
  const Endpoint& peer() const { return peer_; }
  void set_patience(Duration patience);
  // No wait for input lasts beyond this, however lively the peer is.
  void set_deadline(Instant deadline) { deadline_ = deadline; }

  // Each flushes first. TLS drops what has been read ahead, which anyone on the way could have put there.
  Result<void> start_tls(Tls& tls);
  Result<void> start_compression();
  Result<void> stop_compression();
  bool is_compressed() const { return deflate_ != nullptr; }

  // Hands `sink` the next `count` bytes, piece by piece.
  Result<void> receive(std::uint64_t count, const std::function<void(std::string_view)>& sink);

  // After a failure the peer has some prefix of the output, so all later calls fail too.
  Result<void> send(std::string_view bytes);
  Result<void> flush();
  void finish();  // Flushes for the last time.
  // For output that cannot be completed: later calls fail, so the peer sees it cut short.
  void break_off(const Error& cause) { written_ = std::unexpected(cause); }

 private:
  class FlushingStream final : public Stream {
   public:
    explicit FlushingStream(Connection& connection) : connection_(connection) {}
    Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
      return connection_.read(buffer, deadline);
    }
    Result<void> write(std::string_view bytes, Instant) override { return connection_.send(bytes); }
    const Endpoint& peer() const override { return connection_.peer(); }

   private:
    Connection& connection_;
  };

  Result<void> write(std::string_view bytes);
  Result<std::size_t> read(std::span<char> buffer, Instant deadline);
  std::string take_unread();

  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Deflate> deflate_;
  Endpoint peer_;
  std::string unread_;  // Of `stream_`, since the end of compression.
  Instant deadline_ = never;
  Duration patience_;
  FlushingStream flushing_;
  StreamReader input_;
  std::string output_;
  Result<void> written_;
};

}  // namespace restante::wire
