#include "scenarios/clients/client.h"

#include "scenarios/scenario.h"

namespace restante::scenarios {

Result<void> Client::take(Step& step) {
  if (step.action != Step::Action::deliver)
    return programs_.try_emplace(step.user, shared_, shared_.users.at(step.user), name_)
        .first->second.take(step);
  if (std::exchange(server_, step.server) != step.server || (lmtp_ && lmtp_->has_ended())) lmtp_.reset();
  Result<void> result = deliver(step);
  if (!result) lmtp_.reset();
  return result;
}

bool Client::has_picked(const Step& step) const {
  return step.action != Step::Action::deliver && programs_.at(step.user).has_picked();
}

Result<void> Client::deliver(Step& step) {
  using Arrival = History::Arrival;
  if (!lmtp_)
    lmtp_ = TRY(
        LmtpClient::connect(shared_.deployment.ports().network, *shared_.deployment.endpoints(server_).lmtp));
  const std::uint64_t letter = shared_.write_letter(step);
  shared_.deployment.note(name_, fmt::format("sends letter {}", letter));
  std::vector<std::string> addresses;
  std::vector<std::pair<User*, Arrival*>> recipients;
  for (std::size_t i = 0; i < shared_.users.size(); ++i) {
    if (i != step.user && (step.pick >> i & 1) == 0) continue;
    User& user = shared_.users[i];
    addresses.push_back(user.name + "@example.org");
    recipients.emplace_back(&user, &user.history.arrivals.emplace_back(
                                       Arrival{{shared_.now()}, Arrival::Kind::original, letter, "INBOX"}));
  }
  Result<void> verdict;
  const auto answered = [&](std::size_t place, unsigned code) {
    const auto [user, arrival] = recipients[place];
    if (code == 250) user->stocked.insert("INBOX");
    if (code / 100 == 4 && verdict) verdict = fail(Errc::unavailable, "a temporary failure");
    if (code / 100 == 4) return;
    arrival->span.answered = shared_.now();
    arrival->refused = code != 250;
    if (const auto checked = check_existence(*user, arrival->span, code != 550); !checked) verdict = checked;
  };
  const auto transfer = letter % 2 == 0 ? LmtpClient::Transfer::data : LmtpClient::Transfer::chunks;
  const Result<void> sent = lmtp_->send(addresses, shared_.letters.text(letter), transfer, answered);
  return sent || failed_with(verdict, Errc::corrupt) ? verdict : sent;
}

}  // namespace restante::scenarios
