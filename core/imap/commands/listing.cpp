#include "core/imap/commands/listing.h"

#include <fmt/format.h>

#include "core/access/hierarchy.h"

namespace restante::imap {

std::string Hierarchy::Node::attributes() const {
  std::string text = has_children ? " \\HasChildren" : " \\HasNoChildren";
  if (!mailbox) return text;
  for (const std::string& use : mailbox->entry.uses) text += " \\" + use;
  return text;
}

Result<Hierarchy> Hierarchy::read(Session& session, bool with_subscriptions) {
  Hierarchy all;
  const auto add = [&](const std::string& name, bool exists) -> Node& {
    const std::string_view path = all.paths->emplace_back(session.naming().path_of(name));
    if (all.paths->size() % 256 == 0) yield();
    for (std::string_view above = access::parent_of(path); !above.empty(); above = access::parent_of(above)) {
      const auto [entry, is_new] = all.nodes.try_emplace(above);
      if (!is_new && entry->second.has_children) break;
      entry->second.has_children = exists;
    }
    return all.nodes[path];
  };
  for (access::ListedMailbox& mailbox : TRY(access::list_mailboxes(session.principal()))) {
    Node& node = add(mailbox.name, true);
    node.mailbox = std::make_unique<access::ListedMailbox>(std::move(mailbox));
  }
  if (!with_subscriptions) return all;
  for (const std::string& name : TRY(access::list_subscriptions(session.principal())))
    add(name, false).is_subscribed = true;
  return all;
}

Result<void> send_list_line(Session& session, const std::string& name, std::string_view attributes,
                            std::string_view extra) {
  return send_path_line(session, "LIST", session.naming().path_of(name), attributes, extra);
}

Result<void> send_path_line(Session& session, std::string_view verb, std::string_view path,
                            std::string_view attributes, std::string_view extra) {
  const access::Naming naming = session.naming();
  return session.untagged(fmt::format(R"({} ({}) "{}" {}{})", verb, trim(attributes), naming.separator,
                                      naming.encode(path), extra));
}

}  // namespace restante::imap
