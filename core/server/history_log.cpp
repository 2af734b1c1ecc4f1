#include "core/server/history_log.h"

#include <fmt/format.h>

namespace restante::server {

void log_event(Log& log, const std::string& user, const mail::HistoryEvent& event) {
  using enum mail::HistoryEvent::Kind;
  if (event.kind == login || event.kind == reject ||
      (event.kind == delivery && !event.details.contains("rule")))
    return;
  std::string details;
  for (const auto& [name, value] : event.details) {
    if (name != "mailbox") details += fmt::format("{}{}: {}", details.empty() ? "" : "; ", name, value);
  }
  log.info(event.kind_name(), {{"user", user},
                               {"session", event.actor.session},
                               {"protocol", event.actor.protocol},
                               {"by", event.actor.user},
                               {"from", event.actor.address},
                               {"mailbox", event.detail("mailbox")},
                               {"messages", std::to_string(event.count)},
                               {"details", details}});
}

}  // namespace restante::server
