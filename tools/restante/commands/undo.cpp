#include "tools/restante/commands/undo.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sysexits.h>

#include <iostream>

#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"

namespace restante::program {
namespace {

void print_undone(const Json& outcome, bool is_dry_run) {
  for (const Json& it : outcome.at("mailboxes")) {
    std::vector<std::string> parts;
    if (it.at("made_anew") == true) parts.emplace_back("made anew");
    parts.push_back(counted(it.at("restored"), "message") + " brought back");
    if (it.at("moved_back") != 0) parts.push_back(plain(it.at("moved_back")) + " moved back");
    if (it.at("still_there") != 0) parts.push_back(plain(it.at("still_there")) + " still in the account");
    std::cout << fmt::format("{:?}: {}\n", plain(it.at("mailbox")), fmt::join(parts, ", "));
  }
  for (const Json& it : outcome.at("renames"))
    std::cout << fmt::format("{:?}: renamed back to {:?}\n", plain(it.at("mailbox")), plain(it.at("to")));
  if (outcome.at("mailboxes").empty() && outcome.at("renames").empty()) std::cout << "nothing to undo\n";
  if (is_dry_run) std::cout << "this was a dry run, and nothing has been changed\n";
}

std::string erased_in_words(const Json& erased) {
  const auto mailboxes = erased.at("mailboxes").get<std::vector<std::string>>();
  std::string messages = counted(erased.at("messages"), "message");
  if (mailboxes.empty()) return messages;
  return fmt::format("{}, with {} in {:?}", messages, counted(erased.at("copies"), "copy", "copies"),
                     fmt::join(mailboxes, ", "));
}

void print_event(const Json& event, std::string_view indent = "") {
  std::string line = fmt::format("{}{}", indent, plain(event.at("time")));
  for (const char* field : {"kind", "session", "protocol", "by", "from"})
    line += '\t' + (plain(event.at(field)).empty() ? "-" : as_column(event.at(field)));
  std::vector<std::string> details;
  if (event.at("messages") != 0) details.push_back("messages=" + plain(event.at("messages")));
  for (const auto& [name, value] : event.at("details").items())
    details.push_back(fmt::format("{}={:?}", name, plain(value)));
  std::cout << fmt::format("{}\t{}\n", line, fmt::join(details, " "));
}

void print_story(const Json& mail) {
  std::cout << fmt::format("Message-ID {:?}", plain(mail.at("message_id")));
  if (!plain(mail.at("sender")).empty()) std::cout << fmt::format(" from {:?}", plain(mail.at("sender")));
  if (!mail.at("subject").is_null()) std::cout << fmt::format(", subject {:?}", plain(mail.at("subject")));
  std::cout << '\n';
  for (const Json& event : mail.at("events")) print_event(event, "  ");
  for (const Json& place : mail.at("places"))
    std::cout << fmt::format("  now in {:?}, UID {} ({})\n", plain(place.at("mailbox")),
                             plain(place.at("uid")), plain(place.at("flags")));
  if (!mail.at("removed").is_null())
    std::cout << fmt::format("  now in the recovery area, since {}; an undo brings it back\n",
                             plain(mail.at("removed")));
  if (mail.at("places").empty() && mail.at("removed").is_null()) std::cout << "  not in this account\n";
}

}  // namespace

int run_undo(const Settings& settings, const Json& arguments, bool is_dry_run, bool as_json) {
  const Result<Json> outcome = call_api(settings, is_dry_run ? "preview_undo" : "undo", arguments);
  if (failed_with(outcome, Errc::over_quota)) return complain(outcome.error(), EX_CANTCREAT);
  int status = report(outcome, as_json, [&](const Json& it) { print_undone(it, is_dry_run); });
  if (status != EX_OK) return status;
  for (const Json& shortfall : outcome->at("shortfalls"))
    status = complain({.message = as_column(shortfall)}, EX_DATAERR);
  return status;
}

int run_erase(const Settings& settings, const Json& arguments, bool is_sure, bool as_json) {
  const bool is_dry_run = arguments.value("dry_run", false);
  if (!is_sure && !is_dry_run && is_interactive()) {
    Json trial = arguments;
    trial["dry_run"] = true;
    const Result<Json> found = call_api(settings, "erase", trial);
    if (!found) return report(found, false);
    if (!confirm(fmt::format("Erase {}, for good?", erased_in_words(*found))))
      return complain({.message = "nothing has been erased"}, EX_NOPERM);
  }
  const Result<Json> erased = call_api(settings, "erase", arguments);
  const int status = report(erased, as_json, [&](const Json& it) {
    std::cout << (is_dry_run ? "would erase " : "erased ") << erased_in_words(it) << '\n';
  });
  if (status != EX_OK || erased->at("unreadable") == 0) return status;
  return complain({.message = counted(erased->at("unreadable"), "damaged message") +
                              " could not be searched; see `scrub`"},
                  EX_DATAERR);
}

int show_history(const Settings& settings, const Json& arguments, bool as_json) {
  const Result<Json> history = call_api(settings, "list_history", arguments);
  const int status = report(history, as_json, [](const Json& it) {
    for (const Json& event : it.at("events")) print_event(event);
  });
  if (status != EX_OK) return status;
  if (history->at("left_out") != 0 && !arguments.contains("limit"))
    complain({.message = counted(history->at("left_out"), "older event is", "older events are") +
                         " left out; see --limit and --before"},
             EX_OK);
  return history->at("damaged") == true
             ? complain({.message = "a part of the history is damaged; see `scrub`"}, EX_DATAERR)
             : EX_OK;
}

int show_trace(const Settings& settings, const Json& arguments, bool as_json) {
  const Result<Json> traced = call_api(settings, "trace", arguments);
  const int status =
      report(traced, as_json, [](const Json& it) { std::ranges::for_each(it.at("mails"), print_story); });
  if (status != EX_OK) return status;
  if (traced->at("more") == true)
    complain({.message = "older mails are left out; `history --kind delivery` lists all"}, EX_OK);
  return traced->at("mails").empty() ? complain({.message = "the account knows of no such mail"}, EX_NOINPUT)
                                     : EX_OK;
}

}  // namespace restante::program
