#include "core/undo/undo.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/removed/legal_hold.h"
#include "core/undo/erase.h"

namespace restante::admin {
namespace {

// An unset variable in a script must not widen what is asked for.
Result<undo::MessageFilter> filter_of(const Call& call) {
  for (const char* name : {"session", "mailbox", "search", "message_id"}) {
    if (call.has(name) && call.text(name).empty())
      return fail(Errc::invalid, fmt::format("{} is empty", name));
  }
  // The answers to enough searches would tell what the mail says.
  if (call.has("search")) TRY(check_role(call.caller(), Role::full));
  return undo::MessageFilter{call.text("message_id"), call.text("search")};
}

Result<Json> run_undo(Call& call, bool is_dry_run) {
  if (!call.has("since") && !call.has("session"))
    return fail(Errc::invalid, "say since when, or of which session");
  undo::Request request{.session = call.text("session"),
                        .mailbox = mail::with_canonical_inbox(call.text("mailbox")),
                        .reverses_moves = call.truth("moves"),
                        .makes_copies = call.truth("copies"),
                        .is_dry_run = is_dry_run,
                        .actor = call.caller().actor};
  request.since = TRY(call.moment("since", request.since));
  request.before = TRY(call.moment("before", request.before));
  request.filter = TRY(filter_of(call));
  if (request.since >= request.before) return fail(Errc::invalid, "since must be earlier than before");

  undo::Outcome outcome;
  if (!TRY(call.names_unmade_account())) {
    mail::Account account = TRY(call.account());
    outcome = TRY(undo::undo(account, request));
  }
  Json mailboxes = Json::array();
  for (const auto& [name, it] : outcome.mailboxes) {
    mailboxes.push_back({{"mailbox", name},
                         {"made_anew", it.is_made_anew},
                         {"restored", it.restored.messages},
                         {"bytes", it.restored.bytes},
                         {"moved_back", it.moved_back},
                         {"still_there", it.still_there}});
  }
  Json renames = Json::array();
  for (const auto& [from, to] : outcome.renames) renames.push_back({{"mailbox", from}, {"to", to}});
  return Json{{"mailboxes", mailboxes}, {"renames", renames}, {"shortfalls", outcome.shortfalls}};
}

Result<Json> erase(Call& call) {
  undo::Erasure erasure{.mailbox = mail::with_canonical_inbox(call.text("mailbox")),
                        .only_removed = call.truth("removed"),
                        .is_dry_run = call.truth("dry_run"),
                        .actor = call.caller().actor};
  if (call.has("uid")) erasure.uid = TRY(call.number_within("uid", 1, UINT32_MAX));
  erasure.filter = TRY(filter_of(call));
  undo::Erased erased;
  if (!TRY(call.names_unmade_account())) {
    mail::Account account = TRY(call.account());
    erased = TRY(undo::erase(account, erasure, call.service().search));
  }
  return Json{{"messages", erased.messages},
              {"copies", erased.copies},
              {"mailboxes", erased.mailboxes},
              {"unreadable", erased.unreadable}};
}

Result<Json> set_hold(Call& call) {
  mail::Account account = TRY(call.account());
  return done(set_legal_hold(account, call.truth("held")));
}

}  // namespace

std::vector<Operation> undo_operations() {
  const std::string request =
      R"({"since?": "string: An age such as 2h, a date or a time", "before?": "string: Likewise",
      "session?": "string: An id from the history", "mailbox?": "string: With those under it", "message_id?": "string",
      "search?": "string: In the header or body; only for the full role",
      "moves?": "boolean: Also reverse moves and renames", "copies?": "boolean: Also what another mailbox still has"})";
  const std::string outcome =
      R"({"mailboxes": [{"mailbox": "string", "made_anew": "boolean", "restored": "integer",
      "bytes": "integer", "moved_back": "integer", "still_there": "integer: Somewhere in the account"}],
      "renames": [{"mailbox": "string", "to": "string"}], "shortfalls": ["string: What cannot be done"]})";
  return {
      {"preview_undo", "GET", "/v1/accounts/{name}/undo", "Say what an undo would bring back", request,
       outcome, [](Call& call) { return run_undo(call, true); }},
      {"undo", "POST", "/v1/accounts/{name}/undo", "Bring removed mail and mailboxes back", request, outcome,
       [](Call& call) { return run_undo(call, false); }},
      {"erase", "POST", "/v1/accounts/{name}/erase",
       "Remove messages for good, with all their copies and traces",
       R"({"message_id?": "string", "search?": "string: In the header or body", "mailbox?": "string", "uid?": "integer",
           "removed?": "boolean: Only what no mailbox has any more", "dry_run?": "boolean"})",
       R"({"messages": "integer", "copies": "integer: Of those, in mailboxes", "mailboxes": ["string: That had them"],
           "unreadable": "integer: Damaged messages, which may match and stay"})",
       erase},
      {"set_hold", "PUT", "/v1/accounts/{name}/hold", "Put an account on legal hold, or release it",
       R"({"held": "boolean"})", "{}", set_hold},
  };
}

}  // namespace restante::admin
