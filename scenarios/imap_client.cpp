#include "scenarios/imap_client.h"

#include <fmt/ranges.h>

#include "core/wire/sequence_set.h"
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

Result<ImapClient::Uids> expand(std::string_view text) {
  std::optional<wire::SequenceSet> set = wire::SequenceSet::parse(text);
  if (!set) return violation("{:?} is no set of UIDs", text);
  ImapClient::Uids uids;
  for (auto [uid, last] : set->ranges()) {
    while (uid <= last) uids.push_back(uid++);
  }
  return uids;
}

}  // namespace

Result<std::unique_ptr<ImapClient>> ImapClient::connect(Network& network, const Endpoint& server,
                                                        std::string_view user, std::string_view password) {
  auto client = std::make_unique<ImapClient>(TRY(network.connect(server, deadline_in(patience))));
  TRY(client->run(fmt::format("LOGIN {} {}", user, password)));
  return client;
}

ImapClient::ImapClient(std::unique_ptr<Stream> stream) : connection_(std::move(stream), patience) {}

Result<void> ImapClient::run(std::string_view command) {
  TRY(execute(command));
  return {};
}

Result<std::set<std::string>> ImapClient::list() {
  std::set<std::string> names;
  for (const Line& line : TRY(execute(R"(LIST "" *)"))) {
    if (line.text.starts_with("* LIST () ")) names.insert(line.text.substr(line.text.rfind(' ') + 1));
  }
  return names;
}

Result<Place> ImapClient::append(std::string_view mailbox, std::string_view message) {
  const std::string reply =
      TRY(execute(fmt::format("APPEND {} {{{}+}}\r\n{}", mailbox, message.size(), message))).back().text;
  const std::uint32_t uid_validity = TRY(number_after(reply, "[APPENDUID "));
  const std::uint32_t uid = TRY(number_after(reply, fmt::format("[APPENDUID {} ", uid_validity)));
  return Place{uid_validity, uid};
}

Result<std::uint32_t> ImapClient::select(std::string_view mailbox) {
  uids_.clear();
  for (const Line& line : TRY(execute(fmt::format("SELECT {}", mailbox)))) {
    if (line.text.contains("[UIDVALIDITY ")) return number_after(line.text, "VALIDITY ");
  }
  return violation("SELECT gave no UIDVALIDITY");
}

Result<std::map<std::uint32_t, ImapClient::Fetched>> ImapClient::fetch_all() {
  std::vector<Line> lines = TRY(execute("UID FETCH 1:* (FLAGS RFC822.SIZE BODY.PEEK[])"));
  std::map<std::uint32_t, Fetched> messages;
  for (Line& line : lines) {
    if (!line.text.contains("BODY[]")) continue;
    Fetched& message = messages[TRY(number_after(line.text, "UID "))];
    for (std::size_t i = 0; i < flag_names.size(); ++i)
      message.flags |= line.text.contains(flag_names.at(i)) ? 1U << i : 0;
    message.bytes = std::move(line.literal);
    if (TRY(number_after(line.text, "RFC822.SIZE ")) != message.bytes.size())
      return violation("wrong size in {:?}", line.text);
  }
  if (messages.size() != uids_.size() && !lines.back().text.contains("[EXPUNGEISSUED]")) {
    return violation("{} messages exist, and {} were fetched", uids_.size(), messages.size());
  }
  return messages;
}

Result<std::map<std::uint32_t, Place>> ImapClient::transfer(std::string_view verb, const Uids& uids,
                                                            std::string_view to) {
  std::map<std::uint32_t, Place> copies;
  for (const Line& line : TRY(execute(fmt::format("UID {} {} {}", verb, fmt::join(uids, ","), to)))) {
    if (!line.text.contains("[COPYUID ")) continue;
    const std::uint32_t uid_validity = TRY(number_after(line.text, "[COPYUID "));
    const std::string_view sets = TRY(text_after(line.text, fmt::format("[COPYUID {} ", uid_validity), "]"));
    const Uids originals = TRY(expand(sets.substr(0, sets.find(' '))));
    const Uids made = TRY(expand(sets.substr(sets.find(' ') + 1)));
    if (originals.size() != made.size()) return violation("uneven sets in {:?}", line.text);
    for (std::size_t i = 0; i < made.size(); ++i) copies[originals[i]] = {uid_validity, made[i]};
  }
  return copies;
}

Result<std::vector<ImapClient::Line>> ImapClient::execute(std::string_view command) {
  TRY(connection_.send(fmt::format("t {}\r\n", command)));
  std::vector<Line> lines;
  while (lines.emplace_back(TRY(read_line())).text.starts_with("* ")) TRY(follow_numbers(lines.back().text));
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

Result<void> ImapClient::follow_numbers(std::string_view line) {
  if (!is_digit(line.at(2)) || line.ends_with(" RECENT")) return {};
  const std::uint32_t number = TRY(number_after(line, "* "));
  const bool is_exists = line.ends_with(" EXISTS");
  if (is_exists ? number < uids_.size() : number == 0 || number > uids_.size())
    return violation("{:?} with {} messages", line, uids_.size());
  if (is_exists) {
    uids_.resize(number);
  } else if (line.ends_with(" EXPUNGE")) {
    uids_.erase(uids_.begin() + number - 1);
  } else if (line.contains("(UID ")) {
    const std::uint32_t uid = TRY(number_after(line, "(UID "));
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
    line.literal = TRY(input.exactly(TRY(number_after(line.text, "{"))));
    line.text += TRY(input.line(max_line_bytes));
  }
  return line;
}

}  // namespace restante::scenarios
