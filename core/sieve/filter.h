#pragma once

#include "core/sieve/actions.h"
#include "core/sieve/message.h"
#include "core/sieve/options.h"
#include "core/sieve/script.h"
#include "core/wire/dates.h"

// Scripts, a message and its envelope in, and actions out. Nothing here changes anything.
namespace restante::sieve {

struct Situation {
  const std::string& users_address() const { return account.contains('@') ? account : recipient; }

  std::optional<std::string> sender;  // Empty for a bounce, and none if it is not known.
  std::string recipient;
  std::string original_recipient;          // Empty if it is not known.
  std::string account;                     // Its name.
  std::vector<std::string> own_addresses;  // Others that are known to be the user's.
  std::string hostname;
  std::string id;  // Unlike that of any other run.
  WallTime now;
  std::map<std::string, std::string> environment;  // Further items for that test.
  bool is_imap_event = false;                      // RFC 6785. Else the message is arriving.
  std::vector<std::string> flags;                  // That it has.
  bool is_traced = false;
};

// What scripts can ask about the user. Errc::invalid fails the script, and any other error the whole run.
class Host : public Pacer {
 public:
  // Null if there is none.
  virtual Result<std::shared_ptr<const Script>> find_script(const std::string& name, bool is_global) = 0;
  // Whether mail can be filed into a mailbox that has all that `wanted` names.
  virtual Result<bool> has_mailbox(const Filing& wanted) = 0;
  virtual Result<bool> has_seen(const std::string& key) = 0;  // See Outcome::seen.
  virtual Result<bool> may_send_as(const std::string& address) = 0;
};

std::string original_recipient_of(const Message& message, const Options& options);

// A script, or why it could not be had.
using Link = std::expected<std::shared_ptr<const Script>, std::string>;

// Each script runs only if the one before it keeps the message.
Result<Outcome> filter(std::span<const Link> scripts, Message& message, const Situation& situation,
                       const Options& options, Host& host);

}  // namespace restante::sieve
