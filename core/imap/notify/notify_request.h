#pragma once

#include "core/imap/fetch/fetch_items.h"
#include "core/imap/session/session.h"

namespace restante::imap {

// What a client wants to be told of (RFC 5465).
struct NotifyRequest {
  enum Event : std::uint8_t {
    arrivals = 1,
    expunges = 2,
    flags = 4,
    names = 8,
    subscriptions = 16,
    metadata = 32,
    server_metadata = 64
  };
  using Events = unsigned;
  struct Filter {
    enum class Kind : std::uint8_t { personal, subscribed, subtree, mailboxes };
    Kind kind = Kind::personal;
    std::set<std::string> names;
    Events events = 0;
  };

  // What follows "NOTIFY SET ".
  static Result<NotifyRequest> read(Session& session);
  Events events_for(const std::string& name, bool is_subscribed) const;
  bool wants_anywhere(Events events) const;

  bool begins_with_status = false;
  Events of_selected = 0;
  bool delays_expunges = false;
  std::optional<FetchItems> of_arrivals;
  std::vector<Filter> filters;
};

}  // namespace restante::imap
