#include "core/mail/history/history.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "core/admin/call.h"
#include "core/undo/trace.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

using mail::HistoryEvent;

Json json_of(const HistoryEvent& event) {
  return {{"time", wire::rfc3339(event.time)}, {"kind", event.kind_name()}, {"session", event.actor.session},
          {"protocol", event.actor.protocol},  {"by", event.actor.user},    {"from", event.actor.address},
          {"messages", event.count},           {"details", event.details}};
}

Result<Json> list_history(Call& call) {
  const WallTime since = TRY(call.moment("since", WallTime::min()));
  const WallTime before = TRY(call.moment("before", WallTime::max()));
  const std::uint32_t limit = TRY(call.number_within("limit", 1, 100'000, 1000));
  const std::vector<std::string> kinds = call.texts("kind");
  for (const std::string& kind : kinds) {
    if (std::ranges::count(HistoryEvent::kind_names, kind) == 0)
      return fail(Errc::invalid,
                  fmt::format("kind must be one of {}", fmt::join(HistoryEvent::kind_names, ", ")));
  }

  std::map<std::pair<WallTime, std::uint64_t>, HistoryEvent> newest;
  std::uint64_t left_out = 0;
  const auto take = [&, session = call.text("session")](const HistoryEvent& event) {
    if (event.time < since || event.time >= before || (!session.empty() && event.actor.session != session))
      return;
    if (!kinds.empty() && std::ranges::count(kinds, event.kind_name()) == 0) return;
    newest.emplace(event.identity(), event);
    if (newest.size() <= limit) return;
    newest.erase(newest.begin());
    ++left_out;
  };
  Result<void> read;
  if (!TRY(call.names_unmade_account())) {
    mail::Account account = TRY(call.account());
    read = visit_history(account, take);
  }
  TRY(tolerate(Errc::corrupt, read));
  Json events = Json::array();
  for (const auto& [identity, event] : newest) events.push_back(json_of(event));
  return Json{{"events", events}, {"left_out", left_out}, {"damaged", !read}};
}

Json json_of(const undo::Story& story, bool shows_subject) {
  Json events = Json::array();
  for (const HistoryEvent& event : story.events) events.push_back(json_of(event));
  Json places = Json::array();
  for (const undo::Story::Place& it : story.places)
    places.push_back({{"mailbox", it.mailbox}, {"uid", it.uid}, {"flags", it.flags.text()}});
  return {{"message_id", story.message_id},
          {"sender", story.sender},
          {"subject", shows_subject && story.subject ? Json(*story.subject) : Json()},
          {"events", events},
          {"places", places},
          {"removed", story.removed ? Json(wire::rfc3339(*story.removed)) : Json()}};
}

Result<Json> trace(Call& call) {
  undo::Trace traced;
  if (!TRY(call.names_unmade_account())) {
    mail::Account account = TRY(call.account());
    traced = TRY(undo::trace(account, call.text("query")));
  }
  Json mails = Json::array();
  for (const undo::Story& story : traced.stories)
    mails.push_back(json_of(story, call.caller().role == Role::full));
  return Json{{"mails", mails}, {"more", traced.has_more}};
}

}  // namespace

std::vector<Operation> history_operations() {
  const std::string events =
      R"("events": [{"time": "time", "kind": "string", "session": "string", "protocol": "string",
      "by": "string: Who had logged in", "from": "string", "messages": "integer", "details": {}}])";
  return {
      {"list_history", "GET", "/v1/accounts/{name}/history",
       "List what has happened in an account, the oldest first",
       R"({"since?": "string: An age such as 2h, a date or a time", "before?": "string: Likewise", "kind?": ["string"],
           "session?": "string", "limit?": "integer: Only the newest so many; 1000 by default"})",
       R"({"left_out": "integer: Older ones, past the limit", "damaged": "boolean: Some events are lost", )" +
           events + "}",
       list_history},
      {"trace", "GET", "/v1/accounts/{name}/trace", "Tell a mail's story, and where it is now",
       R"({"query": "string: A Message-ID, a queue id or a sender"})",
       R"({"more": "boolean: Older mails are left out", "mails": [{"message_id": "string", "sender": "string",
           "subject?": "string: Only for the full role", "places": [{"mailbox": "string", "uid": "integer", "flags": "string"}],
           "removed?": "time: When it entered the recovery area, if only that has it", )" +
           events + "}]}",
       trace},
  };
}

}  // namespace restante::admin
