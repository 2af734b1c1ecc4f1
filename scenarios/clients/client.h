#pragma once

#include <map>

#include "scenarios/clients/imap_client.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/clients/watcher.h"
#include "scenarios/harness/script_state.h"

namespace restante::scenarios {

// Takes the steps that go through a server, and writes requests and answers into the histories. It keeps its
// connections and its selected mailbox from step to step.
class Client {
 public:
  explicit Client(ScriptState& shared, std::string name = "auditor")
      : shared_(shared), name_(std::move(name)) {}

  // Errc::corrupt for a violation. Another error is a step that got no answer, or a temporary one.
  Result<void> take(const Step& step);

 private:
  using Picked = std::vector<std::pair<std::uint32_t, std::uint64_t>>;

  Result<void> deliver(const Step& step);
  Result<void> take_imap(const Step& step, User& user);
  Result<void> change_names(const Step& step, History& history);
  Result<void> append(const Step& step, History& history);
  Result<void> select(const std::string& mailbox, History& history);
  Result<void> fetch(User& user);
  Result<void> change(const Step& step, const Picked& picked, History& history);
  Result<void> transfer(const Step& step, const Picked& picked, History& history);

  ScriptState& shared_;
  std::string name_;
  std::unique_ptr<LmtpClient> lmtp_;
  std::unique_ptr<ImapClient> imap_;
  std::map<std::uint64_t, Watcher> watchers_;  // By user.
  std::uint64_t server_ = 0;
  std::uint64_t user_ = 0;
  std::string selected_;  // By the name that it had then.
  std::uint32_t uid_validity_ = 0;
};

}  // namespace restante::scenarios
