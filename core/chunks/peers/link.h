#pragma once

#include <memory>
#include <string>

#include "core/chunks/peers/messages.h"
#include "core/wire/connection.h"

namespace restante::chunks::peers {

struct Credentials {
  Address shared_key;
  Introduction introduction;
};

// A connection between two nodes that know the shared key. Each side sends a nonce, and every later frame
// ends in a MAC over both nonces, its direction, its number and its bytes. Nothing is encrypted.
class Link : Pinned {
 public:
  enum class Side : std::uint8_t { caller, answerer };

  // Errc::denied if the other side has another key.
  static Result<std::unique_ptr<Link>> open(std::unique_ptr<Stream> stream, Side side, const Credentials& own,
                                            Random& random, Duration patience);
  Link(std::unique_ptr<Stream> stream, Side side, Duration patience);

  const Introduction& other() const { return other_; }

  template <class Message>
  Result<void> send(const Message& message) {
    return send_sealed(codec::encode(message));
  }
  template <class Message>
  Result<Message> receive(Duration patience) {
    return codec::decode<Message>(TRY(receive_sealed(max_frame_bytes, patience)));
  }

 private:
  static constexpr std::uint64_t max_frame_bytes = 16ULL << 20;

  Address seal(Side sender, std::uint64_t number, std::string_view bytes) const;
  Result<void> send_sealed(std::string bytes);
  Result<std::string> receive_sealed(std::uint64_t limit, Duration patience);

  wire::Connection connection_;
  Side side_;
  Address session_key_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  Introduction other_;
};

}  // namespace restante::chunks::peers
