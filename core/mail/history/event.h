#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/codec/record.h"
#include "core/mail/ids.h"
#include "io/clock.h"

namespace restante::mail {

// Who does something, and from where.
struct Actor {
  static auto fields(auto& self) { return std::tie(self.session, self.protocol, self.user, self.address); }
  bool operator==(const Actor&) const = default;

  std::string session;   // The id of a login, a delivery, a job, a command or a request.
  std::string protocol;  // Or "admin", "command" or "job".
  std::string user;  // Who has logged in: the owner, a grantee, a master user, or an administrator's role.
  std::string address;
};

// One line of an account's history.
struct HistoryEvent {
  // The numbers are stored.
  enum class Kind : std::uint8_t {
    login,
    client,
    delivery,
    discard,
    reject,
    append,
    copy,
    move,
    expunge,
    create,
    rename,
    deletion,
    unsubscribe,
    rights,
    script,
    admin,
    undo,
    erase
  };
  static constexpr std::array<std::string_view, 18> kind_names = {
      "login",  "client", "delivery", "discard",     "reject", "append", "copy",  "move", "expunge",
      "create", "rename", "delete",   "unsubscribe", "rights", "script", "admin", "undo", "erase"};
  static constexpr std::size_t most_messages = 50;

  static constexpr codec::Format format{"history event", 1};
  static auto fields(auto& self) {
    return std::tie(self.kind, self.actor, self.details, self.time, self.number, self.count, self.messages);
  }

  std::string_view kind_name() const {
    return std::to_underlying(kind) < kind_names.size() ? kind_names.at(std::to_underlying(kind)) : "unknown";
  }
  std::string detail(const std::string& name) const { return details.contains(name) ? details.at(name) : ""; }
  auto identity() const { return std::pair(time, number); }  // Also their order.

  Kind kind = Kind::admin;
  Actor actor;                                 // If it is left empty, that of the Context.
  std::map<std::string, std::string> details;  // Such as "mailbox" or "sender".
  // These two are filled in when it is noted.
  WallTime time;
  std::uint64_t number = 0;

  std::uint64_t count = 0;       // Of the messages that it is about,
  std::vector<BlobId> messages;  // and their lasting ids, unless they are more than `most_messages`.
};

}  // namespace restante::mail
