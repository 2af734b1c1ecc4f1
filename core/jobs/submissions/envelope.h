#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/jobs/submissions/blind_copies.h"
#include "io/result.h"

namespace restante::jobs::submissions {

inline constexpr std::size_t max_recipients = 100;  // What every SMTP server has to take at once.

struct Envelope {
  std::string sender;  // Empty for a mail that must cause no bounce.
  std::vector<std::string> recipients;
};

// The extensions of SMTP without which a mail cannot go.
struct Needs {
  static auto fields(auto& self) { return std::tie(self.eight_bit_mime, self.smtp_utf8); }

  bool eight_bit_mime = false;
  bool smtp_utf8 = false;
};

// Errc::invalid, naming the cause, for whatever a relay could take for more than an address or a message.
Result<Needs> check_mail(const Envelope& envelope, std::string_view message);

// The same for a message that comes piece by piece.
class MailCheck {
 public:
  Result<void> feed(std::string_view piece);
  Result<Needs> finish(const Envelope& envelope);

 private:
  mime::HeaderEnd end_;
  BccFilter filter_;
  Needs needs_;
  char previous_ = '\0';
};

// The addresses that the mail says it is from: the envelope's, and those of the fields From and Sender.
Result<std::set<std::string>> claimed_senders(const Envelope& envelope, std::string_view message);

}  // namespace restante::jobs::submissions
