#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/imap/selection.h"
#include "core/imap/service.h"
#include "core/mail/account.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

// A command reads its arguments, does its work and returns its tagged reply, such as "OK Done". An error
// becomes a BAD if it is Errc::invalid, and else a NO that tells the client nothing of the store's insides.
using Reply = Result<std::string>;

// What the commands of one connection share.
struct Session : Pinned {
  Session(const Service& of, std::unique_ptr<Stream> stream);

  Result<void> untagged(std::string_view text);
  bool may_send_password();
  std::string capabilities();
  Result<mail::MailboxRef> find_mailbox(const std::string& name);

  Result<void> begin_command();             // Reads its first line, and sets `tag`: "*" if it has none.
  Result<std::string> read_command_name();  // Sets `by_uid`.
  Result<void> finish(const std::string& command_tag, const Reply& reply);

  const Service& service;
  wire::Connection connection;
  wire::ImapReader input;
  std::optional<mail::User> user;
  std::optional<mail::Account> account;
  std::optional<Selection> selection;
  std::string tag;
  bool by_uid = false;  // The command under way began with UID.
  bool logged_out = false;
};

Reply append(Session& session);
Reply close(Session& session);
Reply copy(Session& session);
Reply create(Session& session);
Reply delete_mailbox(Session& session);
Reply examine(Session& session);
Reply expunge(Session& session);
Reply fetch(Session& session);
Reply list(Session& session);
Reply login(Session& session);
Reply lsub(Session& session);
Reply move(Session& session);
Reply rename(Session& session);
Reply search(Session& session);
Reply select(Session& session);
Reply status(Session& session);
Reply store(Session& session);
Reply subscribe(Session& session);
Reply unsubscribe(Session& session);

}  // namespace restante::imap
