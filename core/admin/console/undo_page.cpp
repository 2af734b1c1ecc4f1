#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/admin/console/pages.h"
#include "core/admin/console/widgets.h"
#include "core/admin/document.h"
#include "core/admin/moment.h"
#include "core/chunks/address.h"
#include "io/counted.h"

// The form that runs an undo holds the request of its preview, with the times fixed, and a digest of what
// that preview has shown. It runs only if a new preview shows the same.
namespace restante::admin::console {
namespace {

struct Totals {
  bool is_empty() const { return restored + moved_back + folders + renames == 0; }

  std::uint64_t restored = 0;
  std::uint64_t moved_back = 0;
  std::uint64_t folders = 0;
  std::uint64_t renames = 0;
};

Totals totals_of(const Json& outcome) {
  Totals totals{.renames = outcome.at("renames").size()};
  for (const Json& it : outcome.at("mailboxes")) {
    totals.restored += number_in(it, "restored");
    totals.moved_back += number_in(it, "moved_back");
    if (it.at("made_anew") == true) ++totals.folders;
  }
  return totals;
}

std::string digest_of(const Json& outcome) {
  const Json shown = Json::array({outcome.at("mailboxes"), outcome.at("renames")});
  return chunks::Address::hash(shown.dump(-1, ' ', false, Json::error_handler_t::replace)).hex();
}

Fields request_in(const Visit& visit) {
  Fields request;
  for (const char* name :
       {"name", "since", "before", "session", "mailbox", "message_id", "search", "moves", "copies"})
    request[name] = visit.field(name);
  return request;
}

Result<Fields> with_fixed_times(Fields request, WallTime now) {
  if (const std::string since = request["since"]; !since.empty())
    request["since"] = exact_time(TRY(parse_moment("since", since, now)));
  const std::string before = request["before"];
  request["before"] =
      exact_time(before.empty() ? now : std::min(now, TRY(parse_moment("before", before, now))));
  return request;
}

Html plan_of(const Json& outcome) {
  Rows rows;
  for (const Json& it : outcome.at("mailboxes")) {
    rows.push_back(
        {isolated(text_in(it, "mailbox")) + (it.at("made_anew") == true ? " " + badge("made anew") : ""),
         std::to_string(number_in(it, "restored")), std::to_string(number_in(it, "moved_back")),
         std::to_string(number_in(it, "still_there"))});
  }
  Html plan = rows.empty() ? Html() : table({"Folder", ">Come back", ">Move back", ">Still there"}, rows, "");
  for (const Json& it : outcome.at("renames")) {
    plan += element("p", "The folder " + element("b", isolated(text_in(it, "mailbox"))) + " gets the name " +
                             element("b", isolated(text_in(it, "to"))) + " again.");
  }
  for (const Json& it : outcome.at("shortfalls")) plan += alert("Note: " + it.get<std::string>() + ".");
  return plan;
}

Result<Html> preview(Visit& visit) {
  Fields request = TRY(with_fixed_times(request_in(visit), visit.service().mail.now()));
  const Json outcome = TRY(visit.call("preview_undo", request));
  if (totals_of(outcome).is_empty())
    return plan_of(outcome) + element("p role=status", "There is nothing to bring back.");
  request["shown"] = digest_of(outcome);
  return plan_of(outcome) + visit.form("run_undo", request, button("Run this undo", true)) +
         hint("Nothing has been changed yet. The undo does what is shown here, and no more.");
}

Result<Json> run_as_shown(Visit& visit) {
  const Fields request = request_in(visit);
  if (digest_of(TRY(visit.call("preview_undo", request))) != visit.field("shown"))
    return fail(Errc::conflict,
                "the account has changed since the preview, so nothing was done. This is a new one");
  return visit.call("undo", request);
}

Notice report_of(const Json& outcome) {
  const Totals totals = totals_of(outcome);
  std::string text = counted(totals.restored, "message") + " brought back";
  if (totals.moved_back > 0) text += fmt::format(", {} moved back", totals.moved_back);
  if (totals.folders > 0) text += fmt::format(", {} made anew", counted(totals.folders, "folder"));
  if (totals.renames > 0) text += fmt::format(", {} renamed", counted(totals.renames, "folder"));
  const auto shortfalls = outcome.at("shortfalls").get<std::vector<std::string>>();
  if (shortfalls.empty()) return {"undo", text + "."};
  return {"undo", fmt::format("{}. But {}.", text, fmt::join(shortfalls, "; ")), true};
}

}  // namespace

Html undo_page(Visit& visit, const Json& /*account*/) {
  const Fields& values = visit.fields();
  Html fields = text_field("Removed since", "since", values, R"(placeholder="2h, 3d or a date")") +
                text_field("And before", "before", values) + text_field("By session", "session", values) +
                text_field("From folder", "mailbox", values) + text_field("Message-ID", "message_id", values);
  if (visit.role() == Role::full) fields += text_field("With the text", "search", values);
  fields += checkbox("Also reverse moves and renames", "moves", values) +
            checkbox("Also bring back what another folder still has", "copies", values) + button("Preview");
  Html request =
      card("undo", "Bring removed mail back",
           visit.notice_in("undo") + hint("Give a time or a session. The other fields narrow it down.") +
               query_form("undo", {{"name", visit.account()}}, fields));
  if (!values.contains("since") && !values.contains("session")) return request;
  // It comes first, or a phone would not show it.
  return card("preview", "Preview", visit.notice_in("preview") + or_why_not(preview(visit))) + request;
}

std::string submit_undo(Visit& visit) {
  const Result<Json> outcome = run_as_shown(visit);
  if (outcome) return visit.address_with(report_of(*outcome), "undo", {});
  return visit.address_with({"preview", failure_in_words(outcome.error()), true}, "undo", request_in(visit));
}

}  // namespace restante::admin::console
