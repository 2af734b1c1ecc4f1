// RFC 9208. The one quota root, "", is the user's own account: another's would tell of mail that is not
// shared.

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/mail/settings.h"

namespace restante::imap {
namespace {

constexpr std::uint64_t kib = 1024;

Result<void> read_root(wire::ImapReader& input) {
  TRY(input.expect(' '));
  if (!TRY(input.astring()).empty()) return refuse(R"([NONEXISTENT] The quota root is "")");
  return {};
}

// What is reserved counts too, as mail that has just been acknowledged still is.
Reply send_quota(Session& session, const mail::AccountHeader& header) {
  const mail::Usage used = header.used + header.reserved;
  std::string limits;
  if (header.quota.bytes > 0)
    limits += fmt::format(" STORAGE {} {}", (used.bytes + kib - 1) / kib, header.quota.bytes / kib);
  if (header.quota.messages > 0)
    limits += fmt::format(" MESSAGE {} {}", used.messages, header.quota.messages);
  TRY(session.untagged(fmt::format(R"(QUOTA "" ({}))", trim(limits))));
  return "OK Done";
}

}  // namespace

Reply get_quota(Session& session) {
  TRY(read_root(session.input));
  TRY(session.input.end_command());
  return send_quota(session, TRY(session.account->read_header()));
}

Reply get_quota_root(Session& session) {
  const std::string name = TRY(session.read_mailbox_name());
  TRY(session.input.end_command());
  const Result<Box> box = find_box(session, name, "");
  TRY(tolerate(Errc::not_found, box));
  const mail::AccountHeader header = TRY(session.account->read_header());
  const bool counts = is_personal(name) && header.quota != mail::Usage() &&
                      (!box || TRY(session.account->read_entry(box->ref.id)).counts);
  TRY(session.untagged("QUOTAROOT " + session.naming().show(name) + (counts ? R"( "")" : "")));
  return counts ? send_quota(session, header) : "OK Done";
}

Reply set_quota(Session& session) {
  if (!session.login->is_master) return no_permission();
  wire::ImapReader& input = session.input;
  TRY(read_root(input));
  TRY(input.expect(' '));
  mail::Usage quota;
  TRY(input.list([&]() -> Result<void> {
    const std::string resource = TRY(input.name());
    TRY(input.expect(' '));
    const std::uint64_t limit = TRY(input.number());
    if ((resource != "STORAGE" && resource != "MESSAGE") || limit == 0 || limit > UINT64_MAX / kib) {
      return refuse("[CANNOT] The resources are STORAGE and MESSAGE, with a limit above 0");
    }
    resource == "STORAGE" ? quota.bytes = limit* kib : quota.messages = limit;
    return {};
  }));
  TRY(input.end_command());
  TRY(mail::set_quota(*session.account, quota));
  return send_quota(session, TRY(session.account->read_header()));
}

}  // namespace restante::imap
