#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/wire/connection.h"

namespace restante::scenarios {

// An MTA's side of LMTP. After an error the connection is of no more use.
class LmtpClient : Pinned {
 public:
  enum class Transfer : std::uint8_t { data, chunks };

  static Result<std::unique_ptr<LmtpClient>> connect(Network& network, const Endpoint& server);
  explicit LmtpClient(std::unique_ptr<Stream> stream);

  bool has_ended();  // As far as it shows without waiting.

  // Calls `answered` with each recipient's place and final reply code, as they arrive. `message` ends in
  // CRLF.
  Result<void> send(std::span<const std::string> recipients, std::string_view message, Transfer transfer,
                    const std::function<void(std::size_t, unsigned)>& answered,
                    std::string_view sender = "sender@example.org");

 private:
  Result<unsigned> read_reply();
  Result<void> expect(unsigned code);
  Result<void> send_data(std::string_view message);
  Result<void> send_chunks(std::string_view message);

  wire::Connection connection_;
};

}  // namespace restante::scenarios
