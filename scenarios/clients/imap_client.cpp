#include "scenarios/clients/imap_client.h"

#include <fmt/ranges.h>

#include "core/wire/sequence_set.h"
#include "io/scheduler.h"
#include "io/text.h"
#include "scenarios/clients/hang_up.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr Duration patience = 2min;
constexpr std::size_t max_line_bytes = 1UZ << 20;

}  // namespace

FlagMask ImapClient::Line::flags() const {
  FlagMask mask = 0;
  for (std::size_t i = 0; i < flag_names.size(); ++i) mask |= text.contains(flag_names.at(i)) ? 1U << i : 0;
  return mask;
}

Result<std::string_view> ImapClient::Line::text_after(std::string_view label, std::string_view ends) const {
  const std::size_t place = text.find(label);
  if (place == std::string::npos) return violation("no {:?} in {:?}", label, text);
  const std::string_view rest = std::string_view(text).substr(place + label.size());
  return rest.substr(0, rest.find_first_of(ends));
}

Result<std::uint32_t> ImapClient::Line::number_after(std::string_view label) const {
  const auto number = parse_number<std::uint32_t>(TRY(text_after(label, " ])}")));
  if (!number) return violation("no number after {:?} in {:?}", label, text);
  return *number;
}

Result<ImapClient::Uids> ImapClient::expand(std::string_view set) {
  const std::optional<wire::SequenceSet> parsed = wire::SequenceSet::parse(set);
  if (!parsed) return violation("{:?} is no set of UIDs", set);
  Uids uids;
  for (auto [uid, last] : parsed->ranges()) {
    while (uid <= last) uids.push_back(uid++);
  }
  return uids;
}

Result<std::unique_ptr<ImapClient>> ImapClient::connect(Network& network, const Endpoint& server,
                                                        std::string_view user, std::string_view secret) {
  auto client = std::make_unique<ImapClient>(TRY(network.connect(server, deadline_in(patience))));
  TRY(client->run(fmt::format("LOGIN {} {}", user, secret)));
  return client;
}

ImapClient::ImapClient(std::unique_ptr<Stream> stream) : connection_(std::move(stream), patience) {}

bool ImapClient::has_ended() { return has_hung_up(connection_, "* BYE", patience); }

Result<void> ImapClient::run(std::string_view command) {
  TRY(execute(command));
  return {};
}

Result<std::set<std::string>> ImapClient::list() {
  std::set<std::string> names;
  for (const Line& line : TRY(execute(R"(LIST "" *)"))) {
    if (line.text.starts_with("* LIST ") && !line.text.contains("\\Noselect"))
      names.insert(line.text.substr(line.text.rfind(' ') + 1));
  }
  return names;
}

Result<Place> ImapClient::append(std::string_view mailbox, std::string_view message) {
  const Line reply =
      TRY(execute(fmt::format("APPEND {} {{{}+}}\r\n{}", mailbox, message.size(), message))).back();
  const std::uint32_t uid_validity = TRY(reply.number_after("[APPENDUID "));
  const std::uint32_t uid = TRY(reply.number_after(fmt::format("[APPENDUID {} ", uid_validity)));
  return Place{uid_validity, uid};
}

Result<std::uint32_t> ImapClient::select(std::string_view mailbox) {
  uids_.clear();
  for (const Line& line : TRY(execute(fmt::format("SELECT {}", mailbox)))) {
    if (line.text.contains("[UIDVALIDITY ")) return line.number_after("VALIDITY ");
  }
  return violation("SELECT gave no UIDVALIDITY");
}

Result<std::map<std::uint32_t, ImapClient::Fetched>> ImapClient::messages_in(
    const std::vector<Line>& answer) {
  std::map<std::uint32_t, Fetched> messages;
  for (const Line& line : answer) {
    if (!line.text.contains("BODY[]")) continue;
    Fetched& message = messages[TRY(line.number_after("UID "))];
    message.flags = line.flags();
    message.bytes = line.literal;
    if (TRY(line.number_after("RFC822.SIZE ")) != message.bytes.size())
      return violation("wrong size in {:?}", line.text);
  }
  return messages;
}

Result<std::map<std::uint32_t, ImapClient::Fetched>> ImapClient::fetch_all() {
  const std::vector<Line> lines = TRY(execute("UID FETCH 1:* (FLAGS RFC822.SIZE BODY.PEEK[])"));
  std::map<std::uint32_t, Fetched> messages = TRY(messages_in(lines));
  if (messages.size() != uids_.size() && !lines.back().text.contains("[EXPUNGEISSUED]")) {
    return violation("{} messages exist, and {} were fetched", uids_.size(), messages.size());
  }
  return messages;
}

Result<std::map<std::uint32_t, Place>> ImapClient::transfer(std::string_view verb, const Uids& uids,
                                                            std::string_view to) {
  return copies_in(TRY(execute(fmt::format("UID {} {} {}", verb, fmt::join(uids, ","), to))));
}

Result<std::map<std::uint32_t, Place>> ImapClient::copies_in(const std::vector<Line>& answer) {
  std::map<std::uint32_t, Place> copies;
  for (const Line& line : answer) {
    if (!line.text.contains("[COPYUID ")) continue;
    const std::uint32_t uid_validity = TRY(line.number_after("[COPYUID "));
    const std::string_view sets = TRY(line.text_after(fmt::format("[COPYUID {} ", uid_validity), "]"));
    const Uids originals = TRY(expand(sets.substr(0, sets.find(' '))));
    const Uids made = TRY(expand(sets.substr(sets.find(' ') + 1)));
    if (originals.size() != made.size()) return violation("uneven sets in {:?}", line.text);
    for (std::size_t i = 0; i < made.size(); ++i) copies[originals[i]] = {uid_validity, made[i]};
  }
  return copies;
}

Result<std::vector<ImapClient::Line>> ImapClient::execute(std::string_view command) {
  TRY(connection_.send(fmt::format("t {}\r\n", command)));
  return read_answer(command);
}

Result<void> ImapClient::idle(Duration duration) {
  TRY(connection_.send("t IDLE\r\n"));
  TRY(connection_.flush());
  TRY(sleep_for(duration));
  TRY(connection_.send("DONE\r\n"));
  TRY(read_answer("IDLE"));
  return {};
}

Result<std::vector<ImapClient::Line>> ImapClient::read_answer(std::string_view command) {
  std::vector<Line> lines;
  do {
    const Line& line = lines.emplace_back(TRY(read_line()));
    TRY(follower_ ? follower_(line) : follow_numbers(line));
  } while (!lines.back().text.starts_with("t "));
  const std::string& last = lines.back().text;
  if (last.starts_with("t OK ")) return lines;
  for (const auto& [code, error] : {std::pair("[UNAVAILABLE]", Errc::unavailable),
                                    {"[OVERQUOTA]", Errc::over_quota},
                                    {"[AUTHENTICATIONFAILED]", Errc::denied},
                                    {"[NONEXISTENT]", Errc::not_found},
                                    {"[TRYCREATE]", Errc::not_found},
                                    {"[ALREADYEXISTS]", Errc::exists}}) {
    if (last.starts_with(fmt::format("t NO {}", code))) return fail(error, last);
  }
  return violation("{:?} got {:?}", command.substr(0, 60), last);
}

Result<void> ImapClient::follow_numbers(const Line& line) {
  const std::string& text = line.text;
  if (!is_digit(text.at(2)) || text.ends_with(" RECENT")) return {};
  const std::uint32_t number = TRY(line.number_after("* "));
  const bool is_exists = text.ends_with(" EXISTS");
  if (is_exists ? number < uids_.size() : number == 0 || number > uids_.size())
    return violation("{:?} with {} messages", text, uids_.size());
  if (is_exists) {
    uids_.resize(number);
  } else if (text.ends_with(" EXPUNGE")) {
    uids_.erase(uids_.begin() + number - 1);
  } else if (text.contains("(UID ")) {
    const std::uint32_t uid = TRY(line.number_after("(UID "));
    const std::uint32_t before = std::exchange(uids_[number - 1], uid);
    if (before != 0 && before != uid)
      return violation("message {} was UID {} and is now {}", number, before, uid);
  }
  return {};
}

Result<ImapClient::Line> ImapClient::read_line() {
  StreamReader& input = connection_.input();
  Line line;
  line.text = TRY(input.line(max_line_bytes));
  if (line.text.ends_with('}')) {
    line.literal = TRY(input.exactly(TRY(line.number_after("{"))));
    line.text += TRY(input.line(max_line_bytes));
  }
  return line;
}

}  // namespace restante::scenarios
