#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/clock.h"
#include "io/result.h"

namespace restante {

// A TCP address, or the path of a Unix socket.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
  std::string path;

  // HOST:PORT, [IPV6]:PORT, a bare PORT on 127.0.0.1, unix:PATH, or a path that holds a slash.
  static Result<Endpoint> parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  bool is_local() const;  // A Unix socket or a loopback address.
  std::string text() const;
  bool operator==(const Endpoint&) const = default;
};

// A byte stream, closed by its destructor. One fiber may read while another writes. A call that has to
// wait can end with Errc::timed_out or Errc::cancelled; one that need not wait succeeds regardless, so a
// cancelled session can still say goodbye.
//
// A Stream never reads ahead, and its owner holds it by unique_ptr. So TLS, compression and the PROXY
// header can each be a Stream that takes over another, at the start or in mid-session.
class Stream : public Port {
 public:
  // At least one byte. Errc::closed once the peer has closed or reset the connection.
  virtual Result<std::size_t> read(std::span<char> buffer, Instant deadline) = 0;

  // All bytes, though success does not say that the peer got them. A failure may have sent any prefix.
  virtual Result<void> write(std::string_view bytes, Instant deadline) = 0;

  // Tells the peer that no more will be written, where closing alone would look like a fault.
  virtual void end_writing(Instant /*deadline*/) {}
  virtual const Endpoint& peer() const = 0;
};

class Listener : public Port {
 public:
  // Suspends until a client connects or the fiber is cancelled. Other errors pass: try again later.
  virtual Result<std::unique_ptr<Stream>> accept() = 0;

  // With the port that was picked, if port 0 was asked for.
  virtual const Endpoint& endpoint() const = 0;
};

class Network : public Port {
 public:
  // Errc::busy if someone listens there. A Unix socket that a dead process left behind is replaced.
  virtual Result<std::unique_ptr<Listener>> listen(const Endpoint& endpoint) = 0;

  // Errc::closed if nobody listens there.
  virtual Result<std::unique_ptr<Stream>> connect(const Endpoint& endpoint, Instant deadline) = 0;
};

}  // namespace restante
