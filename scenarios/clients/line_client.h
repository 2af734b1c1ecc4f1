#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/wire/connection.h"

namespace restante::scenarios {

// A client's side of POP3 or ManageSieve. Errc::refused is the server's "no", and after any other error the
// command may or may not be done.
class LineClient : Pinned {
 public:
  static Result<std::unique_ptr<LineClient>> pop3(Network& network, const Endpoint& server,
                                                  std::string_view user, std::string_view secret);
  static Result<std::unique_ptr<LineClient>> sieve(Network& network, const Endpoint& server,
                                                   std::string_view user, std::string_view secret);
  explicit LineClient(std::unique_ptr<Stream> stream);

  Result<void> ask(std::string_view command);
  Result<std::string> ask_for_lines(std::string_view command);  // In POP3. Without the dots that it adds.

 private:
  Result<void> read_verdict();

  wire::Connection connection_;
};

}  // namespace restante::scenarios
