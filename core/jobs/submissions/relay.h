#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/jobs/submissions/envelope.h"
#include "core/jobs/submissions/options.h"
#include "core/wire/connection.h"
#include "io/ports.h"

namespace restante::jobs::submissions {

// Errc::invalid for settings with which no mail could go. Fine if they name no relay.
Result<void> check_relay(const Ports& ports, const RelayOptions& options);

// An SMTP client for one mail. The relay has no mail before end_data(), so dropping it earlier sends nothing.
class Relay : Pinned {
 public:
  struct Reply {
    bool is_success() const { return code / 100 == 2; }
    // A demand for TLS or a login is about our settings, which can be put right.
    bool is_permanent() const { return code / 100 == 5 && code != 530; }
    std::string text() const;  // One short line.

    unsigned code = 0;
    std::vector<std::string> lines;  // In printable ASCII.
  };

  // Greeted, secured and logged in. No wait for the relay lasts beyond `deadline`.
  static Result<std::unique_ptr<Relay>> open(const Ports& ports, const RelayOptions& options,
                                             Instant deadline);
  Relay(std::unique_ptr<Stream> stream, const RelayOptions& options, Instant deadline);

  // Why this relay cannot take such a mail, if it has said so.
  std::optional<std::string> objection_to(const Needs& needs, std::uint64_t bytes) const;

  // The addresses and the message must have passed check_mail().
  Result<Reply> mail_from(std::string_view sender, const Needs& needs, std::uint64_t bytes);
  Result<Reply> rcpt_to(std::string_view recipient);
  Result<std::optional<Reply>> begin_data();  // Returns a refusal.
  Result<void> write_data(std::string_view piece);
  Result<Reply> end_data();
  void quit();

 private:
  Result<void> introduce(const Ports& ports);
  Result<void> say_hello();
  Result<void> start_tls();
  Result<void> log_in(const std::string& password);
  Result<Reply> ask(std::string_view command);
  Result<Reply> read_reply();

  const RelayOptions& options_;
  wire::Connection connection_;
  std::map<std::string, std::string> extensions_;  // With their parameters, in upper case.
  bool is_in_data_ = false;
  bool is_at_line_start_ = true;
};

}  // namespace restante::jobs::submissions
