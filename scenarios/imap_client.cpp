#include "scenarios/imap_client.h"

#include "io/text.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr Duration patience = 2min;
constexpr std::size_t max_line_bytes = 1UZ << 20;

// What follows `label`, up to one of `ends`.
Result<std::string_view> text_after(std::string_view line, std::string_view label, std::string_view ends) {
  const std::size_t place = line.find(label);
  if (place == std::string_view::npos) return violation("no {:?} in {:?}", label, line);
  line.remove_prefix(place + label.size());
  return line.substr(0, line.find_first_of(ends));
}

Result<std::uint32_t> number_after(std::string_view line, std::string_view label) {
  const auto number = parse_number<std::uint32_t>(TRY(text_after(line, label, " ])}")));
  if (!number) return violation("no number after {:?} in {:?}", label, line);
  return *number;
}

std::set<std::string> words_of(std::string_view text) {
  std::set<std::string> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    words.emplace(word);
    text = trim(text.substr(word.size()));
  }
  return words;
}

}  // namespace

Result<std::unique_ptr<ImapClient>> ImapClient::connect(Network& network, const Endpoint& server,
                                                        std::string_view user, std::string_view password) {
  auto client = std::make_unique<ImapClient>(TRY(network.connect(server, deadline_in(patience))));
  TRY(client->execute(fmt::format("LOGIN {} {}", user, password)));
  for (const Line& line : TRY(client->execute("SELECT INBOX"))) {
    if (line.text.contains("[UIDVALIDITY "))
      client->uid_validity_ = TRY(number_after(line.text, "VALIDITY "));
  }
  return client;
}

ImapClient::ImapClient(std::unique_ptr<Stream> stream) : connection_(std::move(stream), patience) {}

Result<std::vector<FetchedMessage>> ImapClient::fetch_all() {
  std::vector<FetchedMessage> messages;
  for (Line& line : TRY(execute("UID FETCH 1:* (FLAGS RFC822.SIZE BODY.PEEK[])"))) {
    if (!line.text.contains("BODY[]")) continue;
    FetchedMessage& message = messages.emplace_back();
    message.uid = TRY(number_after(line.text, "UID "));
    message.flags = words_of(TRY(text_after(line.text, "FLAGS (", ")")));
    message.bytes = std::move(line.literal);
    if (TRY(number_after(line.text, "* ")) != messages.size() ||
        TRY(number_after(line.text, "RFC822.SIZE ")) != message.bytes.size()) {
      return violation("wrong number or size in {:?}", line.text);
    }
  }
  return messages;
}

Result<std::uint32_t> ImapClient::append(std::string_view message) {
  const auto lines = TRY(execute(fmt::format("APPEND INBOX {{{}+}}\r\n{}", message.size(), message)));
  return number_after(lines.back().text, fmt::format("[APPENDUID {} ", uid_validity_));
}

Result<void> ImapClient::store(std::uint32_t uid, std::string_view keyword, bool present) {
  TRY(execute(fmt::format("UID STORE {} {}FLAGS.SILENT ({})", uid, present ? '+' : '-', keyword)));
  return {};
}

Result<std::vector<ImapClient::Line>> ImapClient::execute(std::string_view command) {
  TRY(connection_.send(fmt::format("t {}\r\n", command)));
  std::vector<Line> lines;
  while (lines.emplace_back(TRY(read_line())).text.starts_with("* ")) {
  }
  const std::string& last = lines.back().text;
  if (last.starts_with("t OK ")) return lines;
  if (last.starts_with("t NO [UNAVAILABLE]")) return fail(Errc::unavailable, last);
  if (last.starts_with("t NO [OVERQUOTA]")) return fail(Errc::over_quota, last);
  if (last.starts_with("t NO [AUTHENTICATIONFAILED]")) return fail(Errc::denied, last);
  return violation("{:?} got {:?}", command.substr(0, 60), last);
}

Result<ImapClient::Line> ImapClient::read_line() {
  StreamReader& input = connection_.input();
  Line line;
  line.text = TRY(input.line(max_line_bytes));
  if (line.text.ends_with('}')) {
    line.literal = TRY(input.exactly(TRY(number_after(line.text, "{"))));
    line.text += TRY(input.line(max_line_bytes));
  }
  return line;
}

}  // namespace restante::scenarios
