#include "core/admin/console/events.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "core/admin/console/widgets.h"
#include "io/counted.h"

namespace restante::admin::console {
namespace {

std::string operation_in_words(const Json& details) {
  static const std::map<std::string_view, std::string_view> words{
      {"add_account", "Account created"},
      {"set_password", "Password reset"},
      {"kick", "Sessions ended"},
      {"set_quota", "Quota changed"},
      {"undo", "Undo run"},
      {"get_script", "Script read"},
      {"put_script", "Script stored"},
      {"add_app_password", "App password added"},
      {"revoke_app_password", "App password revoked"}};
  const std::string name = text_in(details, "operation");
  if (name == "set_disabled")
    return text_in(details, "disabled") == "true" ? "Logins disabled" : "Logins allowed";
  return words.contains(name) ? std::string(words.at(name)) : "Administration: " + name;
}

Html detail_of(const Visit& visit, const std::string& name, const std::string& value) {
  static const std::map<std::string_view, std::string_view> labels{
      {"mailbox", "folder"}, {"message_id", "Message-ID"}, {"queue_id", "queue id"}};
  const Html shown = name == "message_id"
                         ? link(visit.address_in_account("trace", {{"query", value}}), isolated(value))
                         : isolated(value);
  const std::string_view label = labels.contains(name) ? labels.at(name) : std::string_view(name);
  return element("span", element("span class=quiet", label) + " " + shown);
}

Html what_of(const Visit& visit, const Json& event) {
  const Json& details = event.at("details");
  Html what = element("b", details.contains("operation") ? Html(operation_in_words(details))
                                                         : Html(kind_in_words(text_in(event, "kind"))));
  if (const std::uint64_t count = number_in(event, "messages"); count > 0)
    what += ": " + counted(count, "message");
  Html more;
  for (const auto& [name, value] : details.items()) {
    const auto& text = value.get_ref<const std::string&>();
    if (name != "operation" && name != "disabled" && !text.empty()) more += detail_of(visit, name, text);
  }
  return what + element("div class=details", more);
}

Html who_of(const Visit& visit, const Json& event) {
  const std::string by = text_in(event, "by");
  const std::string from = text_in(event, "from");
  const std::string session = text_in(event, "session");
  const std::string protocol = text_in(event, "protocol");
  const bool is_role = protocol == "admin" || protocol == "console";
  Html more = element("span class=quiet", protocol + (from.empty() ? "" : " from " + from));
  if (!session.empty())
    more += link(visit.address_in_account("history", {{"session", session}}), element("code", session));
  return isolated(is_role ? by + " role" : by) + element("div class=details", more);
}

// A login counts, since that is the row by which an intruder is found.
Html undo_link_of(const Visit& visit, const Json& event) {
  constexpr std::array undoable = {"login", "discard", "move", "expunge", "rename", "delete"};
  const std::string session = text_in(event, "session");
  if (session.empty() || std::ranges::count(undoable, text_in(event, "kind")) == 0) return {};
  const std::string preview = visit.address_in_account("undo", {{"session", session}, {"moves", "true"}});
  return element("span class=whole", link(preview, "Undo this session…"));
}

}  // namespace

std::string_view kind_in_words(std::string_view kind) {
  static const std::map<std::string_view, std::string_view> words{{"login", "Logged in"},
                                                                  {"client", "Mail program named"},
                                                                  {"delivery", "Delivered"},
                                                                  {"discard", "Discarded by a filter"},
                                                                  {"reject", "Rejected by a filter"},
                                                                  {"append", "Added"},
                                                                  {"copy", "Copied"},
                                                                  {"move", "Moved"},
                                                                  {"expunge", "Removed"},
                                                                  {"create", "Folder created"},
                                                                  {"rename", "Folder renamed"},
                                                                  {"delete", "Folder deleted"},
                                                                  {"unsubscribe", "Unsubscribed"},
                                                                  {"rights", "Rights changed"},
                                                                  {"script", "Script changed"},
                                                                  {"admin", "Administration"},
                                                                  {"undo", "Brought back"},
                                                                  {"erase", "Erased"}};
  return words.contains(kind) ? words.at(kind) : kind;
}

Html event_table(const Visit& visit, const Json& events, std::string_view if_empty) {
  Rows rows;
  for (const Json& it : events) {
    rows.push_back(
        {time_of(text_in(it, "time")), what_of(visit, it), who_of(visit, it), undo_link_of(visit, it)});
  }
  return element("div class=events", stacking(table({"When (UTC)", "What", "Who", ""}, rows, if_empty)));
}

}  // namespace restante::admin::console
