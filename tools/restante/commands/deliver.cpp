#include <fmt/core.h>
#include <sysexits.h>

#include <cstdio>

#include "core/delivery/delivery.h"
#include "core/delivery/quota_warnings.h"
#include "core/mime/saved_message.h"
#include "core/server/services.h"
#include "real/posix.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

// For what goes wrong although the mail is delivered.
class Warnings final : public Log {
  void write(Level level, std::string_view /*event*/, Fields fields) override {
    for (const Field& field : fields) {
      if (level == Level::warning && field.name == "error")
        complain({.message = as_column(std::string(field.value))}, EX_OK);
    }
  }
};

// Empty at the end.
Result<std::string> read_piece() {
  std::string piece(1UZ << 20, '\0');
  piece.resize(std::fread(piece.data(), 1, piece.size(), stdin));
  if (std::ferror(stdin) != 0) return real::system_failure("standard input");
  return piece;
}

Result<void> deliver_input(delivery::Delivery& arriving, const std::vector<std::string>& mailboxes,
                           mime::SavedMessage& message, std::string piece) {
  for (const std::string& name : TRY(arriving.file_into(mailboxes)))
    complain({.message = fmt::format("there is no mailbox {:?}, or it is locked; using INBOX", name)}, EX_OK);
  while (!piece.empty()) {
    arriving.write(piece);
    if (arriving.is_too_large()) break;
    piece = TRY(message.convert(TRY(offload(read_piece))));
  }
  return arriving.finish().front();
}

}  // namespace

// An MTA bounces the mail on any status but EX_TEMPFAIL, so only faults of the mail itself get another.
int deliver(const Settings& settings, const std::string& name, const std::vector<std::string>& mailboxes,
            const std::optional<std::string>& sender) {
  mime::SavedMessage message;
  const Result<std::string> raw = read_piece();
  if (!raw) return complain(raw.error(), EX_TEMPFAIL);
  const Result<std::string> first_piece = message.convert(*raw);
  if (!first_piece) return complain(first_piece.error(), EX_DATAERR);

  bool is_unknown = false;
  Warnings warnings;
  const Result<void> delivered = with_mail(settings, embedded::Role::command, [&](mail::Context& context) {
    search::Service(context, settings.server.search).listen();
    delivery::watch_quotas(context, {settings.server.quota_warning_levels, settings.server.hostname});
    auth::Users users(context, settings.server.auth);
    delivery::Service service = deliveries(settings.server, context, users);
    service.log = &warnings;
    delivery::Delivery arriving(service, std::nullopt);
    if (sender) arriving.set_sender(*sender == "<>" ? "" : *sender);
    const Result<void> added = arriving.add_recipient(name, name);
    is_unknown = failed_with(added, Errc::not_found);
    if (!added) return Result<void>(fail(fmt::format("{:?}", name), added.error()));
    return deliver_input(arriving, mailboxes, message, *first_piece);
  });
  if (delivered) return EX_OK;
  if (is_unknown) return complain(delivered.error(), EX_NOUSER);
  if (refused_as(delivered, Refusal::rejected))
    return complain(
        {.message = "rejected by the recipient's filter: " + as_column(delivered.error().message)},
        EX_NOPERM);
  if (failed_with(delivered, Errc::too_large)) return complain(delivered.error(), EX_DATAERR);
  return complain(delivered.error(), failed_with(delivered, Errc::over_quota) ? EX_CANTCREAT : EX_TEMPFAIL);
}

}  // namespace restante::program
