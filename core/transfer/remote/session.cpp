#include "core/transfer/remote/session.h"

#include <array>

#include "io/scheduler.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::array<Duration, 4> reconnect_pauses = {0s, 200ms, 2s, 10s};

template <class Number>
void take_code(Response& response, std::string_view code, Number& number) {
  if (response.take_text(code)) number = parse_number<Number>(response.until("]")).value_or(0);
}

Result<void> note_state(const Untagged& it, Examined& examined) {
  if (it.name == "EXISTS") examined.messages = it.number;
  if (it.name != "OK") return {};
  // RFC 7162: what came before is about the folder that was open until now.
  if (it.rest.take_text("[CLOSED]")) examined = {};
  take_code(it.rest, "[UIDVALIDITY ", examined.uid_validity);
  take_code(it.rest, "[UIDNEXT ", examined.uid_next);
  take_code(it.rest, "[HIGHESTMODSEQ ", examined.modseq);
  if (examined.modseq > INT64_MAX) examined.modseq = 0;
  return {};
}

}  // namespace

Result<void> Session::start() {
  Result<std::unique_ptr<Client>> client = log_in(network_, url_, options_);
  if (!client) return fail(url_.text(), client.error());
  client_ = *std::move(client);
  return {};
}

// A failure is final: a password that is tried again for each folder could get the account locked.
Result<void> Session::reconnect() {
  TRY(reachable_);
  for (const Duration pause : reconnect_pauses) {
    TRY(sleep_for(pause));
    reachable_ = start();
    if (!failed_with(reachable_, Errc::closed)) break;
  }
  return reachable_;
}

Result<Examined> Session::examine(const std::string& name) {
  folder_.reset();
  Result<Examined> examined = fail(Errc::closed);
  if (client_) examined = examine_connected(name);
  if (!client_ && failed_with(examined, Errc::closed)) {
    TRY(reconnect());
    examined = examine_connected(name);
  }
  if (examined) folder_ = {name, examined->uid_validity};
  return examined;
}

Result<Examined> Session::examine_connected(const std::string& name) {
  Command command{{"EXAMINE"}};
  command.add_string(name).add(offers("CONDSTORE") ? " (CONDSTORE)" : "");
  Examined examined;
  const Reply reply =
      TRY(ask_connected(command, [&](const Untagged& it) { return note_state(it, examined); }));
  if (!reply.is_ok())
    return fail(reply.is_broken() ? Errc::closed : Errc::io, "the folder cannot be opened: " + reply.text);
  if (!examined.messages) return fail(Errc::io, "the server does not tell how many messages the folder has");
  return examined;
}

Result<Reply> Session::ask(const Command& command, const Handler& handler) {
  if (client_) return ask_connected(command, handler);
  TRY(reconnect());
  if (!folder_) return ask_connected(command, handler);
  const Result<Examined> again = examine_connected(folder_->name);
  if (again && again->uid_validity == folder_->uid_validity) return ask_connected(command, handler);
  client_.reset();  // Else a later command would take other messages for those that were listed.
  if (!again) return std::unexpected(again.error());
  return fail(Errc::conflict, "the folder got a new UIDVALIDITY while it was read");
}

Result<Reply> Session::insist(const Command& command, const Handler& handler) {
  const Reply reply = TRY(ask(command, handler));
  return reply.is_broken() ? ask(command, handler) : reply;
}

Result<Reply> Session::ask_connected(const Command& command, const Handler& handler) {
  Result<Reply> reply = client_->ask(command, handler);
  if (!reply || reply->is_broken()) client_.reset();
  return reply;
}

}  // namespace restante::transfer::remote
