#pragma once

#include <deque>
#include <map>

#include "core/imap/session/session.h"

namespace restante::imap {

// The user's mailboxes and subscriptions, with all their ancestors, by path.
struct Hierarchy {
  struct Node {
    // About its children and its uses. Each has a space before it.
    std::string attributes() const;

    std::unique_ptr<access::ListedMailbox> mailbox;
    bool is_subscribed = false;
    bool has_children = false;  // That exist.
  };

  static Result<Hierarchy> read(Session& session, bool with_subscriptions);

  std::unique_ptr<std::deque<std::string>> paths = std::make_unique<std::deque<std::string>>();
  std::map<std::string_view, Node> nodes;  // An ancestor borrows the path of its first child.
};

// Attributes and `extra` each have a space before them.
Result<void> send_list_line(Session& session, const std::string& name, std::string_view attributes,
                            std::string_view extra = {});
Result<void> send_path_line(Session& session, std::string_view verb, std::string_view path,
                            std::string_view attributes, std::string_view extra = {});

}  // namespace restante::imap
