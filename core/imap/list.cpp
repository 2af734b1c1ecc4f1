#include <fmt/core.h>

#include <map>

#include "core/imap/session.h"
#include "core/imap/syntax.h"
#include "core/mail/registry.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::imap {
namespace {

using mail::hierarchy_separator;

bool matches(const std::string& name, const std::string& pattern) {
  return wire::matches_list_pattern(name, name == mail::inbox_name ? to_upper(pattern) : pattern,
                                    hierarchy_separator);
}

Result<std::vector<std::string>> names_of_mailboxes(mail::Account& account) {
  std::vector<std::string> names;
  for (mail::MailboxEntry& entry : TRY(list_mailboxes(account))) names.push_back(std::move(entry.name));
  return names;
}

Reply list_names(Session& session, bool subscribed) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const std::string reference = TRY(input.astring());
  TRY(input.expect(' '));
  const std::string pattern = TRY(input.list_pattern());
  TRY(input.end_command());

  std::map<std::string, bool> selectable;
  const std::string whole = mail::with_canonical_inbox(reference + pattern);
  if (pattern.empty() && !subscribed) selectable[""];
  for (const std::string& name :
       TRY(subscribed ? list_subscriptions(*session.account) : names_of_mailboxes(*session.account))) {
    if (pattern.empty()) break;
    if (matches(name, whole)) selectable[name] = true;
    if (subscribed && selectable.contains(name)) continue;
    for (std::size_t end = 0; (end = name.find(hierarchy_separator, end + 1)) != std::string::npos;) {
      if (matches(name.substr(0, end), whole)) selectable.try_emplace(name.substr(0, end));
    }
  }
  for (const auto& [name, is_real] : selectable) {
    TRY(session.untagged(fmt::format(R"({} ({}) "{}" {})", subscribed ? "LSUB" : "LIST",
                                     is_real ? "" : "\\Noselect", hierarchy_separator,
                                     wire::imap_astring(name))));
  }
  return "OK Done";
}

}  // namespace

Reply list(Session& session) { return list_names(session, false); }
Reply lsub(Session& session) { return list_names(session, true); }

}  // namespace restante::imap
