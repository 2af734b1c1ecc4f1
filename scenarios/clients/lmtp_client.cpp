#include "scenarios/clients/lmtp_client.h"

#include "io/text.h"
#include "scenarios/clients/hang_up.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {
constexpr Duration lmtp_patience = 2min;
}

Result<std::unique_ptr<LmtpClient>> LmtpClient::connect(Network& network, const Endpoint& server) {
  auto client = std::make_unique<LmtpClient>(TRY(network.connect(server, deadline_in(lmtp_patience))));
  TRY(client->expect(220));
  TRY(client->connection_.send("LHLO mta.example\r\n"));
  TRY(client->expect(250));
  return client;
}

LmtpClient::LmtpClient(std::unique_ptr<Stream> stream) : connection_(std::move(stream), lmtp_patience) {}

bool LmtpClient::has_ended() { return has_hung_up(connection_, "421", lmtp_patience); }

Result<void> LmtpClient::send(std::span<const std::string> recipients, std::string_view message,
                              Transfer transfer, const std::function<void(std::size_t, unsigned)>& answered,
                              std::string_view sender) {
  TRY(connection_.send(fmt::format("RSET\r\nMAIL FROM:<{}>\r\n", sender)));
  for (const std::string& recipient : recipients) TRY(connection_.send("RCPT TO:<" + recipient + ">\r\n"));
  TRY(expect(250));
  TRY(expect(250));
  std::vector<std::size_t> accepted;
  for (std::size_t i = 0; i < recipients.size(); ++i) {
    const unsigned code = TRY(read_reply());
    code == 250 ? accepted.push_back(i) : answered(i, code);
  }
  if (accepted.empty()) return {};
  TRY(transfer == Transfer::data ? send_data(message) : send_chunks(message));
  for (const std::size_t i : accepted) answered(i, TRY(read_reply()));
  return {};
}

Result<void> LmtpClient::send_data(std::string_view message) {
  TRY(connection_.send("DATA\r\n"));
  TRY(expect(354));
  while (!message.empty()) {
    const std::string_view line = message.substr(0, message.find('\n') + 1);
    if (line.starts_with('.')) TRY(connection_.send("."));
    TRY(connection_.send(line));
    message.remove_prefix(line.size());
  }
  return connection_.send(".\r\n");
}

Result<void> LmtpClient::send_chunks(std::string_view message) {
  const std::size_t half = message.size() / 2;
  TRY(connection_.send(fmt::format("BDAT {}\r\n{}BDAT {} LAST\r\n{}", half, message.substr(0, half),
                                   message.size() - half, message.substr(half))));
  return expect(250);
}

Result<unsigned> LmtpClient::read_reply() {
  for (;;) {
    const std::string line = TRY(connection_.input().line(1000));
    const auto code = parse_number<unsigned>(line.substr(0, 3));
    if (!code || line.size() < 4) return violation("not an LMTP reply: {:?}", line);
    if (*code == 421) return fail(Errc::closed, line);
    if (line[3] != '-') return *code;
  }
}

Result<void> LmtpClient::expect(unsigned code) {
  const unsigned replied = TRY(read_reply());
  if (replied != code) return violation("LMTP replied {} instead of {}", replied, code);
  return {};
}

}  // namespace restante::scenarios
