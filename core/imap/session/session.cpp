#include "core/imap/session/session.h"

#include <fmt/format.h>

#include "core/imap/notify/idle_waiter.h"
#include "core/imap/session/replies.h"

namespace restante::imap {
namespace {

// A stranger gets little memory: enough for the longest ID.
constexpr std::size_t stranger_budget = 40UZ << 10;
constexpr std::size_t user_budget = 1UZ << 20;

}  // namespace

Session::Session(Service& of, access::Conversation& held)
    : service(of),
      conversation(held),
      connection(held.connection),
      client(held.client),
      login(held.login),
      input(connection) {
  if (held.is_crowded) farewell = "[LIMIT] Too many connections";
}

Session::~Session() = default;

Result<void> Session::untagged(std::string_view text) {
  return connection.send(fmt::format("* {}\r\n", text));
}

Result<void> Session::finish(const std::string& command_tag, const Reply& reply) {
  if (selection) TRY(selection->conclude());
  if (!reply && !is_clients_doing(reply.error()) && farewell.empty()) {
    context().ports().log.warn("imap_command_failed",
                               {{"user", login ? login->user_name() : ""}, {"error", reply.error().message}});
  }
  return connection.send(fmt::format("{} {}\r\n", command_tag, reply ? *reply : reply_for(reply.error())));
}

Result<void> Session::begin_command() {
  TRY(input.begin_command(login ? user_budget : stranger_budget));
  tag = input.tag().value_or("*");
  return {};
}

Result<std::string> Session::read_command_name() {
  TRY(input.expect(' '));
  by_uid = input.take_word("UID") && input.take(' ');
  return to_upper(TRY(input.atom()));
}

access::Naming Session::naming() const {
  const Options& options = service.options;
  return {options.separator, options.inbox_prefix, enabled.utf8, options.shared_prefix,
          options.public_prefix};
}

Result<std::string> Session::read_mailbox_name() {
  TRY(input.expect(' '));
  return naming().name_of(TRY(input.astring()));
}

Result<void> Session::sign_in(const auth::Login& proven) {
  return conversation.sign_in(proven, [this](const Error& refusal) { farewell = text_of_refusal(refusal); });
}

void Session::forget_user() {
  idle_waiter.reset();
  selection.reset();
  conversation.sign_out();
  enabled = {};
}

void Session::end_unless(const Result<void>& may_go_on) {
  if (!may_go_on) farewell = text_of_refusal(may_go_on.error());
}

Result<void> Session::enable_condstore() {
  if (std::exchange(enabled.condstore, true) || !selection) return {};
  return selection->send_highest_modseq();
}

}  // namespace restante::imap
