// The input is a script, a NUL byte and a message.

#include <fmt/format.h>

#include "core/jobs/submissions/envelope.h"
#include "core/sieve/filter.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

// Whatever the script includes is the script itself.
struct Mirror final : sieve::Host {
  Result<std::shared_ptr<const sieve::Script>> find_script(const std::string& name,
                                                           bool /*is_global*/) override {
    return name.size() % 2 == 0 ? script : nullptr;
  }
  Result<bool> has_mailbox(const sieve::Filing& wanted) override { return wanted.mailbox.size() % 2 == 0; }
  Result<bool> has_seen(const std::string& key) override { return key.size() % 2 == 0; }
  Result<bool> may_send_as(const std::string& /*address*/) override { return true; }

  std::shared_ptr<const sieve::Script> script;
};

// It has each field once, so no text has become one.
Result<void> check_reply(const sieve::Action& reply) {
  const sieve::Header header(reply.text.substr(0, reply.text.find("\r\n\r\n") + 2));
  for (const sieve::Header::Field& field : header.fields()) {
    const bool is_of_content = to_lower(field.name).starts_with("content-");
    if (!is_of_content && (field.name.empty() || field.name == "Bcc" || header.all(field.name).size() > 1))
      return fail(Errc::corrupt, fmt::format("{:?} is no field of a reply", field.lines));
  }
  return jobs::submissions::MailCheck().feed(reply.text.substr(0, reply.text.find("\r\nContent-")));
}

}  // namespace

Result<void> sieve(std::string_view input) {
  const sieve::Compiled compiled =
      sieve::compile("fuzz", take_until(input, '\0'), sieve::Language::for_site());
  if (!compiled)
    return compiled.error().empty() ? fail(Errc::corrupt, "it fails without an error") : Result<void>();
  Mirror host;
  host.script = *compiled;
  sieve::ContentInMemory content(input);
  const std::unique_ptr<sieve::Message> message = TRY(sieve::Message::open(content, ""));
  const sieve::Situation situation{
      .sender = "ann@example.net", .recipient = "kim@example.org", .hostname = "mx"};
  const std::array<sieve::Link, 1> scripts{*compiled};
  const sieve::Outcome outcome =
      TRY(filter(scripts, *message, situation, {.spam = {.verdict = {"X-Score"}}}, host));
  if (outcome.actions.empty()) return fail(Errc::corrupt, "nothing becomes of the message");
  for (const sieve::Action& action : outcome.actions) {
    if (!action.recipients.empty() && !action.text.empty()) TRY(check_reply(action));
  }
  std::string copy;
  TRY(message->write_with(message->header()->bytes(), [&](std::string_view piece) {
    copy += piece;
    return Result<void>();
  }));
  return copy == input ? Result<void>() : fail(Errc::corrupt, "a copy differs from the message");
}

}  // namespace restante::fuzz
