#include "core/imap/session/replies.h"

#include <fmt/core.h>

#include <optional>

#include "core/access/annotations.h"

namespace restante::imap {
namespace {

std::string response_code_of(const Error& refused) {
  switch (refused.refusal) {
    case Refusal::needs_privacy:
      return "PRIVACYREQUIRED";
    case Refusal::wrong_password:
      return "AUTHENTICATIONFAILED";
    case Refusal::too_many_failures:
    case Refusal::account_locked:
      return "UNAVAILABLE";
    case Refusal::too_many_connections:
      return "LIMIT";
    case Refusal::account_gone:
    case Refusal::kicked:
      return "";
    case Refusal::no_right:
      return "NOPERM";
    case Refusal::bad_use:
      return "USEATTR";
    case Refusal::no_target:
      return "TRYCREATE";
    case Refusal::message_too_large:
      return "TOOBIG";
    case Refusal::annotation_too_large:
      return fmt::format("METADATA MAXSIZE {}", access::max_annotation_value_bytes);
    case Refusal::too_many_annotations:
      return "METADATA TOOMANY";
    case Refusal::no_such_part:
      return "BADURL " + refused.message;
    case Refusal::unknown_charset:
      return "BADCHARSET (UTF-8 US-ASCII)";
    case Refusal::unknown_encoding:
      return "UNKNOWN-CTE";
    case Refusal::unknown_event:
      return "BADEVENT (MessageNew MessageExpunge FlagChange MailboxName SubscriptionChange "
             "MailboxMetadataChange ServerMetadataChange)";
    case Refusal::too_many_watches:
      return "NOTIFICATIONOVERFLOW";
    case Refusal::no_such_thing:
      return "NONEXISTENT";
    case Refusal::unknown_mechanism:
    case Refusal::read_only:
    case Refusal::bad_name:
    case Refusal::no_such_user:
    case Refusal::bad_script:
    case Refusal::rejected:
    case Refusal::impossible:
      break;
  }
  return "CANNOT";
}

std::optional<std::string> reply_for_clients_doing(const Error& error) {
  if (error.code == Errc::invalid) return "BAD " + error.message;
  if (error.code == Errc::refused) return "NO " + text_of_refusal(error);
  if (error.code == Errc::too_large) return "NO [LIMIT] " + error.message;
  if (error.code == Errc::not_found) return "NO [NONEXISTENT] No such mailbox";
  if (error.code == Errc::exists) return "NO [ALREADYEXISTS] The mailbox exists";
  if (error.code == Errc::over_quota) return "NO [OVERQUOTA] The account is full";
  return std::nullopt;
}

}  // namespace

std::string reply_for(const Error& error) {
  if (std::optional<std::string> reply = reply_for_clients_doing(error)) return *std::move(reply);
  if (error.code == Errc::corrupt) return "NO [CORRUPTION] Stored data is damaged";
  if (error.code == Errc::no_space) return "NO [UNAVAILABLE] Not enough storage, try again later";
  return "NO [UNAVAILABLE] Temporary storage failure, try again later";
}

bool is_clients_doing(const Error& error) { return reply_for_clients_doing(error).has_value(); }

std::string text_of_refusal(const Error& refused) {
  const std::string code = response_code_of(refused);
  const std::string text =
      refused.refusal == Refusal::no_such_part ? "There is no such message or part" : refused.message;
  return code.empty() ? text : fmt::format("[{}] {}", code, text);
}

}  // namespace restante::imap
