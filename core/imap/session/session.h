#pragma once

#include <memory>
#include <optional>

#include "core/access/naming.h"
#include "core/imap/service.h"
#include "core/imap/session/selection.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

class IdleWaiter;

// A command reads its arguments, does its work and returns its tagged reply, such as "OK Done". For an error,
// see replies.h.
using Reply = Result<std::string>;

// What the client has asked for.
struct Enabled {
  bool condstore = false;
  bool qresync = false;
  bool utf8 = false;
  bool rev2 = false;
};

// What the commands of one connection share.
struct Session : Pinned {
  Session(Service& of, access::Conversation& held);
  ~Session();

  Result<void> untagged(std::string_view text);
  Result<void> finish(const std::string& command_tag, const Reply& reply);
  Result<void> begin_command();             // Reads its first line, and sets `tag`: "*" if it has none.
  Result<std::string> read_command_name();  // Sets `by_uid`.

  access::Naming naming() const;
  Result<std::string> read_mailbox_name();  // With the space before it.
  mail::Context& context() { return service.access.mail; }
  access::Principal& principal() const { return login->principal(); }  // Once logged in.

  Result<void> sign_in(const auth::Login& proven);
  void forget_user();
  void end_unless(const Result<void>& may_go_on);  // Of access::Login::check(). Sets `farewell`.
  void check_account() { end_unless(login->check()); }
  Result<void> enable_condstore();

  Service& service;
  access::Conversation& conversation;
  wire::Connection& connection;  // These three are its.
  access::Client& client;
  const std::unique_ptr<access::Login>& login;

  wire::ImapReader input;
  Enabled enabled;
  std::optional<Selection> selection;
  std::unique_ptr<IdleWaiter> idle_waiter;  // During IDLE and NOTIFY.

  std::string tag;
  bool by_uid = false;                        // The command under way began with UID.
  std::function<Result<void>()> after_reply;  // A change of the connection.
  std::string farewell;                       // The session ends with this BYE.
  bool logged_out = false;
};

}  // namespace restante::imap
