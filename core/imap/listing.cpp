#include "core/imap/listing.h"

#include <fmt/format.h>

#include "core/mail/registry.h"

namespace restante::imap {

std::string Hierarchy::Node::attributes() const {
  std::string text = has_children ? " \\HasChildren" : " \\HasNoChildren";
  if (!box) return text;
  for (const std::string& use : box->entry.uses) text += " \\" + use;
  return text;
}

Result<Hierarchy> Hierarchy::read(Session& session, bool with_subscriptions) {
  Hierarchy all;
  const auto add = [&](const std::string& name, bool exists) -> Node& {
    const std::string_view path = all.paths->emplace_back(session.naming().path_of(name));
    if (all.paths->size() % 256 == 0) yield();
    for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
      const auto [entry, is_new] = all.nodes.try_emplace(above);
      if (!is_new && entry->second.has_children) break;
      entry->second.has_children = exists;
    }
    return all.nodes[path];
  };
  for (ListedBox& box : TRY(list_boxes(session))) {
    Node& node = add(box.name, true);
    node.box = std::make_unique<ListedBox>(std::move(box));
  }
  if (!with_subscriptions) return all;
  for (const std::string& name : TRY(list_subscriptions(*session.account)))
    add(name, false).is_subscribed = true;
  return all;
}

std::string_view parent_of(std::string_view path) {
  return path.contains('/') ? path.substr(0, path.rfind('/')) : "";
}

Result<void> send_list_line(Session& session, const std::string& name, std::string_view attributes,
                            std::string_view extra) {
  return send_path_line(session, "LIST", session.naming().path_of(name), attributes, extra);
}

Result<void> send_path_line(Session& session, std::string_view verb, std::string_view path,
                            std::string_view attributes, std::string_view extra) {
  const Naming naming = session.naming();
  return session.untagged(fmt::format(R"({} ({}) "{}" {}{})", verb, trim(attributes), naming.separator,
                                      naming.encode(path), extra));
}

}  // namespace restante::imap
