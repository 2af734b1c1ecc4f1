// RFC 9208. The one quota root, "", is the user's own account.

#include "core/access/quota.h"

#include <fmt/format.h>

#include "core/imap/commands/commands.h"

namespace restante::imap {
namespace {

constexpr std::uint64_t kib = 1024;

Result<void> read_root(wire::ImapReader& input) {
  TRY(input.expect(' '));
  if (!TRY(input.astring()).empty()) return refuse(Refusal::no_such_thing, R"(The quota root is "")");
  return {};
}

Reply send_quota(Session& session, const access::Quota& quota) {
  std::string limits;
  if (quota.limit.bytes > 0)
    limits += fmt::format(" STORAGE {} {}", (quota.used.bytes + kib - 1) / kib, quota.limit.bytes / kib);
  if (quota.limit.messages > 0)
    limits += fmt::format(" MESSAGE {} {}", quota.used.messages, quota.limit.messages);
  TRY(session.untagged(fmt::format(R"(QUOTA "" ({}))", trim(limits))));
  return "OK Done";
}

}  // namespace

Reply get_quota(Session& session) {
  TRY(read_root(session.input));
  TRY(session.input.end_command());
  return send_quota(session, TRY(access::read_quota(session.principal())));
}

Reply get_quota_root(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  const Result<access::Mailbox> mailbox =
      access::find_mailbox(session.principal(), name, access::Action::know_of);
  TRY(tolerate(Errc::not_found, mailbox));
  const access::Quota quota = TRY(access::read_quota(session.principal()));
  const bool counts = access::is_personal(name) && quota.limit != mail::Usage() &&
                      (!mailbox || TRY(access::counts_against_quota(session.principal(), *mailbox)));
  TRY(session.untagged("QUOTAROOT " + session.naming().show(name) + (counts ? R"( "")" : "")));
  return counts ? send_quota(session, quota) : "OK Done";
}

Reply set_quota(Session& session) {
  TRY(session.principal().require_master());
  wire::ImapReader& input = session.input;
  TRY(read_root(input));
  TRY(input.expect(' '));
  mail::Usage quota;
  TRY(input.list([&]() -> Result<void> {
    const std::string resource = TRY(input.name());
    TRY(input.expect(' '));
    const std::uint64_t limit = TRY(input.number());
    if ((resource != "STORAGE" && resource != "MESSAGE") || limit == 0 || limit > UINT64_MAX / kib) {
      return refuse(Refusal::impossible, "The resources are STORAGE and MESSAGE, with a limit above 0");
    }
    resource == "STORAGE" ? quota.bytes = limit* kib : quota.messages = limit;
    return {};
  }));
  TRY(input.end_command());
  TRY(access::set_quota(session.principal(), quota));
  return send_quota(session, TRY(access::read_quota(session.principal())));
}

}  // namespace restante::imap
