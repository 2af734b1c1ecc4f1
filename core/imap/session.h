#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/imap/selection.h"
#include "core/imap/service.h"
#include "core/mail/account.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

// What the commands of one connection share.
struct Session : Pinned {
  Session(const Service& of, std::unique_ptr<Stream> stream);

  Result<void> untagged(std::string_view text);
  bool may_send_password();
  std::string capabilities();
  mail::Account account() { return {service.mail, user->account}; }

  const Service& service;
  wire::Connection connection;
  wire::ImapReader input;
  std::optional<mail::User> user;
  std::optional<Selection> selection;
  bool by_uid = false;  // The command under way began with UID.
  bool logged_out = false;
};

// A command reads its arguments, does its work and returns its tagged reply, such as "OK Done". An error
// becomes a BAD if it is Errc::invalid, and else a NO that tells the client nothing of the store's insides.
using Reply = Result<std::string>;

Reply append(Session& session);
Reply examine(Session& session);
Reply fetch(Session& session);
Reply list(Session& session);
Reply login(Session& session);
Reply search(Session& session);
Reply select(Session& session);
Reply status(Session& session);
Reply store(Session& session);

}  // namespace restante::imap
