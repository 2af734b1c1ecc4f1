#include "scenarios/clients/witness.h"

#include "scenarios/clients/lmtp_client.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

Witness::Witness(sim::World& world, Network& network, Cluster& cluster, Letters& letters, std::string user,
                 LossIsKnown loss_is_known)
    : random_(world.workload()),
      network_(network),
      cluster_(cluster),
      letters_(letters),
      user_(std::move(user)),
      loss_is_known_(std::move(loss_is_known)) {}

Result<void> Witness::deliver() {
  const std::uint64_t number = letters_.write();
  unsigned code = 0;
  const auto client =
      LmtpClient::connect(network_, cluster_.endpoints(random_.below(cluster_.size())).lmtp.value());
  if (client)
    (void)(*client)->send(std::array{user_ + "@example.org"}, letters_.text(number),
                          LmtpClient::Transfer::data, [&](std::size_t, unsigned it) { code = it; });
  if (code >= 500 && !expects_several_harms_)
    return violation("letter {} for {} bounces with {}", number, user_, code);
  if (code != 250) return {};
  Letter& letter = known_[number];
  // Its user may have found it already.
  if (letter.is_single && !letter.may_be_deleted) letter.places.insert("INBOX");
  ++letter.copies;
  return {};
}

Result<void> Witness::work() {
  const Result<void> done = try_work();
  if (failed_with(done, Errc::denied) && !expects_several_harms_)
    return violation("{} is told that the password is wrong", user_);
  if (failed_with(done, Errc::not_found)) return excuse("a mailbox does not exist");
  return failed_with(done, Errc::corrupt) && !done.error().message.contains("NO [CORRUPTION]")
             ? done
             : Result<void>();
}

Result<Witness::Found> Witness::read_everything() {
  Found found;
  const std::unique_ptr<ImapClient> client = TRY(log_in());
  for (const std::string& mailbox : TRY(client->list())) {
    if (mailbox.starts_with('#') || mailbox.starts_with("\"#")) continue;
    for (const auto& [uid, letter] : TRY(select(*client, mailbox))) found[letter].insert(mailbox);
  }
  return found;
}

void Witness::forget_places() {
  for (auto& [number, letter] : known_) letter.places.clear();
}

std::set<std::uint64_t> Witness::owed() const {
  std::set<std::uint64_t> numbers;
  for (const auto& [number, letter] : known_) {
    if (letter.copies > 0) numbers.insert(number);
  }
  return numbers;
}

Result<std::unique_ptr<ImapClient>> Witness::log_in() {
  return ImapClient::connect(network_, cluster_.endpoints(random_.below(cluster_.size())).imap.value(), user_,
                             password);
}

Result<void> Witness::try_work() {
  const std::unique_ptr<ImapClient> client = TRY(log_in());
  const std::string mailbox = random_.one_in(2) ? "INBOX" : random_.pick(mailboxes);
  if (!TRY(client->list()).contains(mailbox)) TRY(excuse("LIST lacks " + mailbox));
  const Selected selected = TRY(select(*client, mailbox));
  for (const auto& [uid, number] : selected) {
    if (random_.below(selected.size()) < 2) TRY(change(*client, mailbox, uid, known_[number]));
  }
  return {};
}

Result<Witness::Selected> Witness::select(ImapClient& client, const std::string& mailbox) {
  std::set<std::uint64_t> missing;
  for (const auto& [number, letter] : known_) {
    if (letter.places.contains(mailbox)) missing.insert(number);
  }
  const std::uint32_t uid_validity = TRY(client.select(mailbox));
  Selected selected;
  for (const auto& [uid, message] : TRY(client.fetch_all())) {
    const std::uint64_t number = selected[uid] = TRY(letters_.identify(message.bytes));
    missing.erase(number);
    if (meanings_.try_emplace({mailbox, uid_validity, uid}, number).first->second != number)
      return violation("UID {} of {} has become another letter", uid, mailbox);
    if ((message.flags & deleted_flag) != 0 && !known_[number].may_be_deleted && !expects_old_states_)
      return violation("letter {} has \\Deleted again", number);
  }
  if (!missing.empty()) TRY(excuse(fmt::format("{} lacks letter {}", mailbox, *missing.begin())));
  for (const std::uint64_t number : missing) known_.at(number).places.erase(mailbox);

  TRY(search(client, mailbox, selected));
  return selected;
}

Result<void> Witness::search(ImapClient& client, const std::string& mailbox, const Selected& selected) {
  const std::vector<ImapClient::Line> answer = TRY(client.execute("UID SEARCH SUBJECT letter"));
  const std::string hits = answer.front().text + ' ';
  const bool has_lost_some =
      std::ranges::any_of(answer, [](const auto& it) { return it.text.contains("EXPUNGE"); });
  for (const auto& [uid, number] : selected) {
    // A move or an expunge that has failed can still take effect.
    if (has_lost_some && !known_[number].places.contains(mailbox)) continue;
    if (hits.starts_with("* SEARCH") && !hits.contains(fmt::format(" {} ", uid)))
      TRY(excuse(fmt::format("a search misses letter {}", number)));
  }
  return {};
}

Result<void> Witness::change(ImapClient& client, const std::string& mailbox, std::uint32_t uid,
                             Letter& letter) {
  const std::uint64_t action = random_.below(5);
  if (action == 0) return client.run(fmt::format("UID STORE {} +FLAGS (\\Seen)", uid));
  if (action <= 2) {
    const bool moves = action == 2;
    const std::string to = random_.pick(mailboxes);
    letter.is_single = false;
    if (moves) letter.places.erase(mailbox);
    if (TRY(client.transfer(moves ? "MOVE" : "COPY", {uid}, to)).empty()) return {};
    letter.places.insert(to);
    letter.copies += moves ? 0 : 1;
    return {};
  }
  const bool was_clean = letter.is_single && !std::exchange(letter.may_be_deleted, true);
  letter.may_be_deleted = true;
  TRY(client.run(fmt::format("UID STORE {} +FLAGS (\\Deleted)", uid)));
  if (action == 3) {
    TRY(sleep_for(random_.between(0ms, 100ms)));  // For a fold.
    TRY(client.run(fmt::format("UID STORE {} -FLAGS (\\Deleted)", uid)));
    letter.may_be_deleted = !was_clean;
    return {};
  }
  letter.places.erase(mailbox);
  --letter.copies;
  return client.run(fmt::format("UID EXPUNGE {}", uid));
}

Result<void> Witness::excuse(const std::string& what) {
  if (expects_old_states_ || loss_is_known_()) return {};
  return violation("for {}, {}, and nothing has told of a loss", user_, what);
}

}  // namespace restante::scenarios
