#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/transfer/remote/response.h"
#include "io/tls_client.h"

namespace restante::transfer::remote {

// Each line but the first waits for the server's "+".
struct Command {
  Command& add(std::string_view text);
  Command& add_string(std::string_view text);  // With a space before it.

  std::vector<std::string> lines;
};

struct Reply {
  enum class Status : std::uint8_t { ok, no, bad, broken };

  bool is_ok() const { return status == Status::ok; }
  bool is_broken() const { return status == Status::broken; }

  Status status = Status::broken;  // Which is a connection that ended, or a response that made no sense.
  std::string text;                // Printable.
};

// An untagged response, read up to its arguments. Its handler need not read on.
struct Untagged {
  std::string name;  // In upper case.
  std::uint64_t number = 0;
  Response& rest;
};
using Handler = std::function<Result<void>(const Untagged&)>;

// One connection to an IMAP server, with one command at a time.
class Client : Pinned {
 public:
  static constexpr Duration patience = 2min;

  explicit Client(std::unique_ptr<Stream> stream);

  Result<void> start_tls(TlsClient& tls, const std::string& name);
  Result<void> read_greeting(std::string_view expected = "OK");
  Result<void> learn_capabilities();
  bool offers(const std::string& capability) const { return capabilities_.contains(capability); }

  // An error of the handler breaks the connection. Fails only with Errc::timed_out or Errc::cancelled. Drop
  // the client then, and after a broken reply.
  Result<Reply> ask(const Command& command, const Handler& handler = {});
  // A command may take any time while its handler gets what it has asked for, but not on mere chatter.
  void note_progress();

 private:
  Result<Reply> converse(const Command& command, const Handler& handler);
  Result<void> read_untagged(const Handler& handler);
  Result<Reply> read_tagged(const std::string& tag);

  wire::Connection connection_;
  Response response_;
  std::set<std::string> capabilities_;  // In upper case.
  std::string farewell_;
  std::uint64_t commands_ = 0;
  std::uint64_t idle_responses_ = 0;
};

}  // namespace restante::transfer::remote
