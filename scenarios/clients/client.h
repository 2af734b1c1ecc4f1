#pragma once

#include <map>

#include "scenarios/clients/lmtp_client.h"
#include "scenarios/clients/mail_program.h"

namespace restante::scenarios {

// Takes the steps that go through a server, as an MTA or as a user's mail program, and writes requests and
// answers into the histories.
class Client {
 public:
  explicit Client(ScriptState& shared, std::string name = "auditor")
      : shared_(shared), name_(std::move(name)) {}

  // Writes the mailboxes and letters that it chooses into `step`. Errc::corrupt for a violation. Another
  // error is a step that got no answer, or a temporary one.
  Result<void> take(Step& step);
  // Whether the step that it has just taken has found messages to act on.
  bool has_picked(const Step& step) const;

 private:
  Result<void> deliver(Step& step);

  ScriptState& shared_;
  std::string name_;
  std::unique_ptr<LmtpClient> lmtp_;
  std::uint64_t server_ = 0;                       // Of `lmtp_`.
  std::map<std::uint64_t, MailProgram> programs_;  // By user.
};

}  // namespace restante::scenarios
