#include <fmt/core.h>
#include <sysexits.h>

#include <cstdio>

#include "core/mail/mailbox_name.h"
#include "core/mail/registry.h"
#include "core/mail/upload.h"
#include "core/mime/saved_message.h"
#include "real/posix.h"
#include "tools/restante/commands.h"
#include "tools/restante/store.h"

namespace restante::program {
namespace {

// Empty at the end.
Result<std::string> read_piece() {
  std::string piece(1UZ << 20, '\0');
  piece.resize(std::fread(piece.data(), 1, piece.size(), stdin));
  if (std::ferror(stdin) != 0) return real::system_failure("standard input");
  return piece;
}

// Mail for a mailbox that cannot take it goes to INBOX rather than back to its sender.
Result<std::vector<mail::MailboxId>> find_targets(mail::Account account,
                                                  const std::vector<std::string>& names) {
  const auto inbox = mail::MailboxRef::inbox_of(account.id());
  std::vector<mail::MailboxId> targets;
  for (const std::string& name : names) {
    const std::string canonical = mail::with_canonical_inbox(name);
    targets.push_back(TRY(find_delivery_target(account, canonical)).id);
    if (targets.back() == inbox.id && canonical != mail::inbox_name) {
      complain({.message = fmt::format("there is no mailbox {:?}, or it is locked; using INBOX", name)},
               EX_OK);
    }
  }
  if (targets.empty()) targets.push_back(inbox.id);
  return targets;
}

Result<void> upload_input(mail::Context& context, const mail::User& user,
                          const std::vector<std::string>& mailboxes, mime::SavedMessage& message,
                          std::string piece, std::uint64_t max_bytes) {
  const std::vector<mail::MailboxId> targets = TRY(find_targets({context, user.account}, mailboxes));
  mail::Upload upload(context, {user.account, targets.front()}, targets);
  for (std::uint64_t size = 0; !piece.empty();) {
    size += piece.size();
    if (size > max_bytes)
      return fail(Errc::too_large, fmt::format("a message has at most {} bytes", max_bytes));
    upload.write(piece);
    piece = TRY(message.convert(TRY(offload(read_piece))));
  }
  TRY(upload.commit({}, wire::DateTime::at(context.ports().clock.wall())).front());
  return {};
}

}  // namespace

// An MTA bounces the mail on any status but EX_TEMPFAIL, so only faults of the mail itself get another.
int deliver(const Settings& settings, const std::string& name, const std::vector<std::string>& mailboxes) {
  mime::SavedMessage message;
  const Result<std::string> raw = read_piece();
  if (!raw) return complain(raw.error(), EX_TEMPFAIL);
  const Result<std::string> first_piece = message.convert(*raw);
  if (!first_piece) return complain(first_piece.error(), EX_DATAERR);

  bool is_unknown = false;
  const Result<void> delivered = with_mail(settings, embedded::Role::command, [&](mail::Context& context) {
    search::Service(context, settings.server.search).listen();
    const Result<mail::User> user = auth::Users(context, settings.server.auth).find_recipient(name);
    is_unknown = failed_with(user, Errc::not_found);
    if (!user) return Result<void>(fail(fmt::format("{:?}", name), user.error()));
    return upload_input(context, *user, mailboxes, message, *first_piece, settings.server.max_message_bytes);
  });
  if (delivered) return EX_OK;
  if (is_unknown) return complain(delivered.error(), EX_NOUSER);
  if (failed_with(delivered, Errc::too_large)) return complain(delivered.error(), EX_DATAERR);
  return complain(delivered.error(), failed_with(delivered, Errc::over_quota) ? EX_CANTCREAT : EX_TEMPFAIL);
}

}  // namespace restante::program
