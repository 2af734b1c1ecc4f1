#include <fmt/format.h>

#include "core/imap/commands/acl.h"
#include "core/imap/commands/commands.h"
#include "core/imap/commands/listing.h"
#include "core/imap/commands/status.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

constexpr std::size_t max_patterns = 1000;
constexpr std::size_t max_pattern_bytes = 2048;
constexpr std::size_t max_bytes_of_all_patterns = 32UZ << 10;

struct Request {
  bool matches(std::string_view path) const {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return wire::matches_list_pattern(path, path == mail::inbox_name ? to_upper(pattern) : pattern, '/');
    });
  }

  std::vector<std::string> patterns;
  bool is_extended = false;
  bool only_subscribed = false;
  bool only_special = false;
  bool is_recursive = false;
  bool shows_subscribed = false;
  bool shows_rights = false;
  StatusItems status;
};

Result<void> read_selection_option(wire::ImapReader& input, Request& request) {
  const std::string option = TRY(input.name());
  if (option == "SUBSCRIBED") {
    request.only_subscribed = request.shows_subscribed = true;
  } else if (option == "SPECIAL-USE") {
    request.only_special = true;
  } else if (option == "RECURSIVEMATCH") {
    request.is_recursive = true;
  } else if (option != "REMOTE") {
    return fail(Errc::invalid, "Unknown selection option");
  }
  return {};
}

Result<void> read_return_option(Session& session, Request& request) {
  const std::string option = TRY(session.input.name());
  if (option == "SUBSCRIBED") {
    request.shows_subscribed = true;
  } else if (option == "MYRIGHTS") {
    request.shows_rights = true;
  } else if (option == "STATUS") {
    request.status = TRY(read_status_items(session));
  } else if (option != "CHILDREN" && option != "SPECIAL-USE") {  // These two are always shown.
    return fail(Errc::invalid, "Unknown return option");
  }
  return {};
}

Result<void> read_patterns(Session& session, Request& request) {
  wire::ImapReader& input = session.input;
  const std::string reference = TRY(input.astring());
  TRY(input.expect(' '));
  request.is_extended = request.is_extended || input.peek() == '(';
  std::size_t bytes = 0;
  return input.one_or_list([&]() -> Result<void> {
    const std::string pattern = TRY(input.list_pattern());
    bytes += reference.size() + pattern.size();
    if (bytes > max_bytes_of_all_patterns || reference.size() + pattern.size() > max_pattern_bytes ||
        request.patterns.size() == max_patterns) {
      return fail(Errc::too_large, "Too long a pattern, or too many");
    }
    // One that cannot be decoded matches nothing.
    request.patterns.push_back(pattern.empty() ? ""
                                               : session.naming().decode(reference + pattern).value_or("\n"));
    return {};
  });
}

Result<Request> read_request(Session& session) {
  wire::ImapReader& input = session.input;
  Request request;
  TRY(input.expect(' '));
  if (input.peek() == '(') {
    request.is_extended = true;
    TRY(input.list([&] { return read_selection_option(input, request); }));
    TRY(input.expect(' '));
  }
  if (request.is_recursive && !request.only_subscribed)
    return fail(Errc::invalid, "RECURSIVEMATCH needs SUBSCRIBED");
  TRY(read_patterns(session, request));
  if (input.take(' ') && input.take_word("RETURN")) {
    request.is_extended = true;
    TRY(input.expect(' '));
    TRY(input.list([&] { return read_return_option(session, request); }));
  }
  TRY(input.end_command());
  return request;
}

// The paths under which there is a subscription that the client would not otherwise hear of.
Result<std::set<std::string_view>> above_hidden_subscriptions(const Hierarchy& all, const Request& request) {
  std::set<std::string_view> paths;
  for (const auto& [path, node] : all.nodes) {
    if (!node.is_subscribed) continue;
    TRY(sleep_for(0s));
    if (request.matches(path)) continue;
    for (std::string_view above = access::parent_of(path); !above.empty() && paths.insert(above).second;)
      above = access::parent_of(above);
  }
  return paths;
}

Result<void> send_node(Session& session, const Request& request, std::string_view path,
                       const Hierarchy::Node& node, bool has_child_info) {
  const bool has_status = node.mailbox && node.mailbox->allows(access::Action::read);
  std::string attributes = node.attributes();
  if (!node.mailbox)
    attributes.insert(0, request.is_extended || session.enabled.rev2 ? " \\NonExistent" : " \\Noselect");
  if (node.mailbox && !has_status && !request.status.empty()) attributes.insert(0, " \\Noselect");
  if (node.is_subscribed) attributes += " \\Subscribed";
  TRY(send_path_line(session, "LIST", path, attributes,
                     has_child_info ? R"( ("CHILDINFO" ("SUBSCRIBED")))" : ""));
  if (!node.mailbox || (request.only_subscribed && !node.is_subscribed)) return {};
  if (has_status && !request.status.empty())
    TRY(tolerate(Errc::not_found, send_status(session, *node.mailbox, request.status)));
  return request.shows_rights ? send_my_rights(session, *node.mailbox) : Result<void>();
}

}  // namespace

Reply list(Session& session) {
  const Request request = TRY(read_request(session));
  if (!request.is_extended && request.patterns.front().empty()) {
    TRY(send_path_line(session, "LIST", "", " \\Noselect"));
    return "OK Done";
  }
  const Hierarchy all = TRY(Hierarchy::read(session, request.shows_subscribed));
  const auto above_hidden =
      request.is_recursive ? TRY(above_hidden_subscriptions(all, request)) : std::set<std::string_view>();
  for (const auto& [path, node] : all.nodes) {
    const bool has_child_info = above_hidden.contains(path);
    const bool is_selected =
        request.only_subscribed ? node.is_subscribed || has_child_info : node.mailbox || node.has_children;
    if (!is_selected || (request.only_special && (!node.mailbox || node.mailbox->entry.uses.empty())))
      continue;
    if (request.matches(path)) TRY(send_node(session, request, path, node, has_child_info));
    TRY(sleep_for(0s));
  }
  return "OK Done";
}

Reply lsub(Session& session) {
  Request request;
  TRY(session.input.expect(' '));
  TRY(read_patterns(session, request));
  TRY(session.input.end_command());
  const Hierarchy all = TRY(Hierarchy::read(session, true));
  const auto above_hidden = TRY(above_hidden_subscriptions(all, request));
  for (const auto& [path, node] : all.nodes) {
    if (!node.is_subscribed && !above_hidden.contains(path)) continue;
    if (request.matches(path))
      TRY(send_path_line(session, "LSUB", path, node.is_subscribed ? "" : " \\Noselect"));
    TRY(sleep_for(0s));
  }
  return "OK Done";
}

Reply namespaces(Session& session) {
  TRY(session.input.end_command());
  const access::Naming naming = session.naming();
  const auto entry = [&](std::string_view prefix) {
    const std::string text = prefix.empty() ? "" : std::string(prefix) + naming.separator;
    return fmt::format(R"((({} "{}")))",
                       wire::imap_string(naming.utf8 ? text : wire::to_imap_utf7(text), naming.utf8),
                       naming.separator);
  };
  TRY(session.untagged(fmt::format("NAMESPACE {} {} {}", entry(naming.inbox_prefix ? mail::inbox_name : ""),
                                   entry(naming.shared_prefix), entry(naming.public_prefix))));
  return "OK Done";
}

}  // namespace restante::imap
