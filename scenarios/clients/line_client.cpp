#include "scenarios/clients/line_client.h"

#include "core/mime/transfer_encoding.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr Duration line_patience = 2min;
constexpr std::size_t longest_line = 4096;

std::string plain_response(std::string_view user, std::string_view secret) {
  return mime::to_base64(fmt::format("{0}{1}{0}{2}", '\0', user, secret));
}

}  // namespace

Result<std::unique_ptr<LineClient>> LineClient::pop3(Network& network, const Endpoint& server,
                                                     std::string_view user, std::string_view secret) {
  auto client = std::make_unique<LineClient>(TRY(network.connect(server, deadline_in(line_patience))));
  TRY(client->read_verdict());
  TRY(client->ask("AUTH PLAIN " + plain_response(user, secret)));
  return client;
}

Result<std::unique_ptr<LineClient>> LineClient::sieve(Network& network, const Endpoint& server,
                                                      std::string_view user, std::string_view secret) {
  auto client = std::make_unique<LineClient>(TRY(network.connect(server, deadline_in(line_patience))));
  TRY(client->read_verdict());
  TRY(client->ask(fmt::format(R"(AUTHENTICATE "PLAIN" "{}")", plain_response(user, secret))));
  return client;
}

LineClient::LineClient(std::unique_ptr<Stream> stream) : connection_(std::move(stream), line_patience) {}

Result<void> LineClient::read_verdict() {
  for (;;) {
    const std::string line = TRY(connection_.input().line(longest_line));
    if (line.starts_with("+OK") || line.starts_with("OK")) return {};
    if (line.starts_with('"')) continue;
    if (line.contains("damaged") || line.contains("[AUTH]")) return violation("the server says {}", line);
    if (line.contains("[SYS/TEMP]") || line.contains("(TRYLATER)")) return fail(Errc::unavailable, line);
    return fail(Errc::refused, line);
  }
}

Result<void> LineClient::ask(std::string_view command) {
  TRY(connection_.send(fmt::format("{}\r\n", command)));
  return read_verdict();
}

Result<std::string> LineClient::ask_for_lines(std::string_view command) {
  TRY(ask(command));
  std::string text;
  for (std::string line; (line = TRY(connection_.input().line(longest_line))) != ".";)
    text += line.substr(line.starts_with('.') ? 1 : 0) + "\r\n";
  return text;
}

}  // namespace restante::scenarios
