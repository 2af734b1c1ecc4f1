#pragma once

#include <memory>
#include <optional>

#include "core/imap/naming.h"
#include "core/imap/seat.h"
#include "core/imap/selection.h"
#include "core/imap/service.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

class Vigil;

// A command reads its arguments, does its work and returns its tagged reply, such as "OK Done". An error
// becomes a BAD if it is Errc::invalid, and else a NO that tells the client nothing of the store's insides.
using Reply = Result<std::string>;
// The error for a NO with this text, which begins with a response code.
std::unexpected<Error> refuse(std::string text);

// What the client has asked for.
struct Enabled {
  bool condstore = false;
  bool qresync = false;
  bool utf8 = false;
  bool rev2 = false;
};

// What the commands of one connection share.
struct Session : Pinned {
  Session(Service& of, std::unique_ptr<Stream> stream);
  ~Session();

  Result<void> untagged(std::string_view text);
  Result<void> finish(const std::string& command_tag, const Reply& reply);
  Result<void> begin_command();             // Reads its first line, and sets `tag`: "*" if it has none.
  Result<std::string> read_command_name();  // Sets `by_uid`.

  Naming naming() const { return {service.options.separator, service.options.inbox_prefix, enabled.utf8}; }
  Result<std::string> read_mailbox_name();  // With the space before it.
  mail::Context& context() { return service.mail; }

  bool may_send_password() const { return is_private || service.options.allow_remote_plaintext; }
  Result<void> start_tls();
  void forget_user();
  // Sets `farewell` if the account has been locked, kicked or purged. A failure to look changes nothing.
  void check_account();
  Result<void> enable_condstore();

  Service& service;
  wire::Connection connection;
  wire::ImapReader input;
  bool has_tls = false;
  bool is_private = false;  // Nobody on the way can read it.

  std::optional<auth::Login> login;
  std::optional<mail::Account> account;
  std::optional<Seat> seat;
  std::optional<Roll::Entry> on_roll;
  std::uint64_t kicks_at_login = 0;
  Instant account_checked;
  Enabled enabled;
  std::optional<Selection> selection;
  std::unique_ptr<Vigil> vigil;  // During IDLE and NOTIFY.

  std::string tag;
  bool by_uid = false;                        // The command under way began with UID.
  std::function<Result<void>()> after_reply;  // A change of the connection.
  std::string farewell;                       // The session ends with this BYE.
  bool logged_out = false;
};

}  // namespace restante::imap
