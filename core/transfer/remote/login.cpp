#include "core/transfer/remote/login.h"

#include "core/mime/transfer_encoding.h"
#include "core/wire/imap_text.h"
#include "io/scheduler.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

Result<void> start_tls(Client& client, const Url& url, const RemoteOptions& options) {
  if (options.tls == nullptr) return fail(Errc::invalid, "there is no TLS");
  return client.start_tls(*options.tls, url.server.host);
}

Result<void> greet(Client& client, const Url& url, const RemoteOptions& options) {
  if (url.is_imaps) TRY(start_tls(client, url, options));
  TRY(client.read_greeting());
  TRY(client.learn_capabilities());
  if (url.is_imaps || url.address().is_local()) return {};
  if (!client.offers("STARTTLS")) {
    if (options.allows_plaintext) return {};
    return fail(Errc::denied,
                "the server offers no STARTTLS, so the password would travel in clear text: use imaps://, or "
                "--allow-plaintext");
  }
  const Reply reply = TRY(client.ask({{"STARTTLS"}}));
  if (!reply.is_ok()) return fail(Errc::denied, "STARTTLS: " + reply.text);
  TRY(start_tls(client, url, options));
  return client.learn_capabilities();  // Anyone on the way could have written the earlier ones.
}

Result<Command> login_command(const Client& client, const Url& url, const RemoteOptions& options) {
  const bool is_master = !options.master_user.empty();
  if (client.offers("AUTH=PLAIN")) {
    // RFC 4616: whom to act as, who we are, and the password.
    const std::string names = is_master ? url.user + '\0' + options.master_user : '\0' + url.user;
    return Command{{"AUTHENTICATE PLAIN", mime::to_base64(names + '\0' + options.password)}};
  }
  if (is_master) return fail(Errc::denied, "a master user needs AUTH=PLAIN, which the server does not offer");
  if (client.offers("LOGINDISABLED"))
    return fail(Errc::denied, "the server offers neither AUTH=PLAIN nor LOGIN on this connection");
  return Command{{"LOGIN"}}.add_string(url.user).add_string(options.password);
}

Result<void> authenticate(Client& client, const Url& url, const RemoteOptions& options) {
  const Command command = TRY(login_command(client, url, options));
  const Reply reply = TRY(client.ask(command));
  if (reply.is_ok()) return client.learn_capabilities();
  // Some servers quote the line that they did not understand.
  const auto holds = [&](std::string_view secret) { return reply.text.contains(printable(secret)); };
  const bool may_quote = reply.status == Reply::Status::bad || holds(options.password) ||
                         holds(wire::imap_string(options.password)) || holds(command.lines.back());
  const bool may_pass = reply.is_broken() || to_upper(reply.text).starts_with("[UNAVAILABLE]");
  return fail(may_pass ? Errc::closed : Errc::denied,
              "the login failed" + (may_quote ? "" : ": " + reply.text));
}

}  // namespace

Result<std::unique_ptr<Client>> log_in(Network& network, const Url& url, const RemoteOptions& options) {
  if (options.connect_logged_in) {
    auto client = std::make_unique<Client>(TRY(options.connect_logged_in()));
    TRY(client->read_greeting("PREAUTH"));
    TRY(client->learn_capabilities());
    return client;
  }
  if (options.password.empty() || options.password.contains('\0'))
    return fail(Errc::invalid, "the password is empty, or holds NUL");
  auto client = std::make_unique<Client>(TRY(network.connect(url.address(), deadline_in(Client::patience))));
  TRY(greet(*client, url, options));
  TRY(authenticate(*client, url, options));
  return client;
}

}  // namespace restante::transfer::remote
