#include "tools/restante/commands/api_client.h"

#include <fmt/core.h>
#include <sysexits.h>

#include <cstdio>

#include "core/admin/tokens.h"
#include "core/delivery/quota_warnings.h"
#include "core/server/services.h"
#include "real/openssl_tls_client.h"
#include "real/posix.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

Result<std::string> read_token(Disk& disk, const std::string& path) {
  if (path.empty()) return "";
  const std::vector<std::string> tokens = TRY(admin::read_tokens(disk, path));
  if (tokens.empty()) return fail(Errc::invalid, path + " holds no token");
  return tokens.front();
}

// Once the store is open, it is not the configuration that is invalid.
Result<void> blaming_arguments(Result<void> result) {
  if (failed_with(result, Errc::invalid)) result.error().code = Errc::refused;
  return result;
}

}  // namespace

Result<void> with_api(const Settings& settings, const std::function<Result<void>(admin::Client&)>& body,
                      embedded::Role role) {
  if (settings.remote) {
    return with_ports([&](const Ports& ports) -> Result<void> {
      const std::unique_ptr<TlsClient> tls =
          settings.remote_has_tls ? TRY(real::make_tls_client(settings.remote_ca_file)) : nullptr;
      admin::Client client(ports.network, *settings.remote,
                           TRY(read_token(ports.disk, settings.remote_token_file)), tls.get());
      return blaming_arguments(body(client));
    });
  }
  return with_mail(settings, role, [&](mail::Context& context) {
    search::Service(context, settings.server.search).listen();
    delivery::watch_quotas(
        context, {settings.server.quota_warning_levels, settings.server.hostname, !settings.has_file});
    auth::Options auth = settings.server.auth;
    auth.names_all_sources = settings.has_file;
    auth::Users users(context, auth);
    admin::Service service = administration(settings.server, context, users);
    admin::Client client(service);
    return blaming_arguments(body(client));
  });
}

Result<Json> call_api(const Settings& settings, std::string_view operation, const Json& arguments,
                      embedded::Role role) {
  Json answer;
  const auto call = [&](admin::Client& client) -> Result<void> {
    answer = TRY(client.call(operation, arguments));
    return {};
  };
  TRY(with_api(settings, call, role));
  return answer;
}

int report(const Result<Json>& answer, bool as_json, const std::function<void(const Json&)>& print) {
  if (!answer) return exit_status(std::unexpected(answer.error()));
  if (as_json) {
    print_json(*answer);
  } else if (print) {
    print(*answer);
  }
  return std::cout.flush() ? EX_OK : EX_IOERR;
}

std::string plain(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

Result<std::string> read_mail(const Settings& settings, std::uint64_t limit) {
  if (settings.remote) limit = max_message_limit;  // The server has its own.
  std::string mail;
  std::string piece(1UZ << 20, '\0');
  for (std::size_t count = piece.size(); count == piece.size();) {
    // What comes before the header does not count, so the exact check is the operation's.
    if (mail.size() > limit + piece.size())
      return fail(Errc::too_large, fmt::format("a message has at most {} bytes", limit));
    count = std::fread(piece.data(), 1, piece.size(), stdin);
    if (std::ferror(stdin) != 0) return real::system_failure("standard input");
    mail.append(piece, 0, count);
  }
  return mail;
}

}  // namespace restante::program
