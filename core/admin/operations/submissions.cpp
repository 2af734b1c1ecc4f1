#include "core/jobs/submissions/submissions.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

namespace submissions = jobs::submissions;
using submissions::Submission;

Json json_of(const Submission& it) {
  const auto time_if = [](bool applies, WallTime time) {
    return applies ? Json(wire::rfc3339(time)) : Json();
  };
  Json recipients = Json::array();
  for (const submissions::Recipient& to : it.recipients)
    recipients.push_back({{"address", to.address}, {"outcome", name_of(to.outcome)}, {"reply", to.reply}});
  return {{"id", it.id()},
          {"user", it.user},
          {"state", name_of(it.state)},
          {"sender", it.sender},
          {"recipients", recipients},
          {"bytes", it.copy.size},
          {"created", wire::rfc3339(it.created)},
          {"hold_until", wire::rfc3339(it.hold_until)},
          {"next_attempt", time_if(it.state == submissions::State::pending, it.due)},
          {"ended", time_if(it.has_ended(), it.ended)},
          {"attempts", it.attempts},
          {"detail", it.detail}};
}

// An address is the account's own if mail to it goes there.
Result<void> check_senders(Call& call, const mail::User& user, const submissions::Envelope& envelope,
                           std::string_view message) {
  for (const std::string& address : TRY(claimed_senders(envelope, message))) {
    const Result<mail::User> owner = call.service().access.users.find_recipient(address);
    TRY(tolerate(Errc::not_found, owner));
    if (!owner || owner->account != user.account)
      return fail(Errc::denied,
                  fmt::format("{:?} is not an address of {}; for an alias, give --any-sender or any_sender",
                              address.substr(0, 254), user.name));
  }
  return {};
}

Result<Json> submit(Call& call) {
  const submissions::Options& options = call.service().submissions;
  if (call.has("hold_until") && call.has("hold_for"))
    return fail(Errc::invalid, "give hold_until or hold_for, not both");
  const Duration hold = 1s * TRY(call.number_within("hold_for", 0, UINT32_MAX));
  const WallTime until = TRY(call.time("hold_until")).utc;
  const Result<mail::User> user = call.service().access.users.find_recipient(call.text("name"));
  if (!user) return fail(fmt::format("{:?}", call.text("name")), user.error());
  std::string message;
  TRY(convert_mail(feed_of(call.content()), options.max_message_bytes, [&](std::string_view bytes) {
    message += bytes;
    return Result<void>();
  }));
  if (!message.ends_with('\n')) message += "\r\n";
  const submissions::Envelope envelope{call.text("from"), call.texts("to")};
  if (!call.truth("any_sender")) TRY(check_senders(call, *user, envelope, message));
  return json_of(TRY(submissions::submit(call.context(), options, *user, envelope, message,
                                         call.has("hold_until") ? until : call.context().now() + hold)));
}

Result<Json> list_submissions(Call& call) {
  if (TRY(call.names_unmade_account())) return Json::array();
  std::multimap<WallTime, Json> by_time;
  const auto keep = [&](const Submission& it) { by_time.emplace(it.hold_until, json_of(it)); };
  TRY(call.has("name") ? submissions::list(call.context(), TRY(call.account()).id(), keep)
                       : submissions::list(call.context(), keep));
  Json all = Json::array();
  for (auto& [time, submission] : by_time) all.push_back(std::move(submission));
  return all;
}

Result<Json> get_submission(Call& call) {
  return json_of(TRY(submissions::show(call.context(), call.text("id"))));
}

Result<Json> cancel_submission(Call& call) {
  return json_of(TRY(submissions::cancel(call.context(), call.service().submissions, call.text("id"))));
}

}  // namespace

std::vector<Operation> submission_operations() {
  const std::string submission = R"({"id": "string", "user": "string", "state": "string", "sender": "string",
      "recipients": [{"address": "string", "outcome": "string", "reply": "string"}], "bytes": "integer",
      "created": "time", "hold_until": "time", "next_attempt?": "time", "ended?": "time", "attempts": "integer",
      "detail": "string"})";
  return {
      {"submit", "POST", "/v1/accounts/{name}/submissions",
       "Hold the body until its time, for the SMTP relay",
       R"({"from": "string: The envelope's sender; empty for none", "to": ["string"], "hold_until?": "time",
           "hold_for?": "integer: Seconds", "any_sender?": "boolean: Also one that is not the account's"})",
       submission, submit, Operation::Mail::taken},
      {"list_submissions", "GET", "/v1/submissions", "List submissions by their times",
       R"({"name?": "string: Only this account's"})", "[" + submission + "]", list_submissions},
      {"get_submission", "GET", "/v1/submissions/{id}", "Show a submission", "{}", submission,
       get_submission},
      {"cancel_submission", "POST", "/v1/submissions/{id}/cancel", "Succeeds only if it will never be sent",
       "{}", submission, cancel_submission},
  };
}

}  // namespace restante::admin
