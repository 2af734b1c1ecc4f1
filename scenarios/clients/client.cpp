#include "scenarios/clients/client.h"

#include <fmt/ranges.h>

#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;
using Arrival = History::Arrival;
using Change = History::Change;
using NameRequest = History::NameRequest;

// A user is there from the start, and is gone only by a purge.
Result<void> check_existence(const User& user, Span span, bool exists) {
  if (!exists && span.answered < user.purge.asked) return violation("{} is said not to exist", user.name);
  if (exists && span.asked > user.purge.answered)
    return violation("{} is served after being purged", user.name);
  return {};
}

ImapClient::Uids uids_of(const auto& picked) {
  ImapClient::Uids uids;
  for (const auto& [uid, letter] : picked) uids.push_back(uid);
  return uids;
}

}  // namespace

Result<void> Client::take(const Step& step) {
  if (step.action == Action::watch)
    return watchers_.try_emplace(step.user, shared_, shared_.users.at(step.user)).first->second.take(step);
  if (std::exchange(server_, step.server) != step.server) {
    lmtp_.reset();
    imap_.reset();
  }
  const bool is_lmtp = step.action == Action::deliver;
  Result<void> result = is_lmtp ? deliver(step) : take_imap(step, shared_.users.at(step.user));
  if (!result && is_lmtp) lmtp_.reset();
  if (!result && !is_lmtp) imap_.reset();
  return result;
}

Result<void> Client::deliver(const Step& step) {
  if (!lmtp_)
    lmtp_ = TRY(
        LmtpClient::connect(shared_.deployment.ports().network, *shared_.deployment.endpoints(server_).lmtp));
  const std::uint64_t letter = shared_.letters.write();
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
    shared_.deployment.note(name_, fmt::format("{} for letter {} to {}", code, letter, user->name));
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

Result<void> Client::take_imap(const Step& step, User& user) {
  if (std::exchange(user_, step.user) != step.user || !imap_) {
    selected_.clear();
    const Moment asked = shared_.now();
    auto client = ImapClient::connect(shared_.deployment.ports().network,
                                      *shared_.deployment.endpoints(server_).imap, user.name, password);
    TRY(tolerate(Errc::denied, client));
    TRY(check_existence(user, {asked, shared_.now()}, client.has_value()));
    imap_ = TRY(std::move(client));
  }
  if (step.action >= Action::create) return change_names(step, user.history);
  if (step.action == Action::append) return append(step, user.history);
  if (selected_ != step.box) TRY(select(step.box, user.history));
  if (selected_.empty()) return {};

  Picked picked;
  const Picked& seen = user.last_seen[uid_validity_];
  for (std::size_t i = 0; i < seen.size(); ++i) {
    if (seen.size() - i <= 8 && (step.pick >> (seen.size() - 1 - i) % std::min(seen.size(), 8UZ) & 1) != 0)
      picked.push_back(seen[i]);
  }
  if (picked.empty()) return fetch(user);
  for (const auto& [uid, letter] : picked)
    shared_.deployment.note(name_, fmt::format("picks {}=letter {}", uid, letter));
  return step.action >= Action::copy ? transfer(step, picked, user.history)
                                     : change(step, picked, user.history);
}

Result<void> Client::change_names(const Step& step, History& history) {
  NameRequest& request = history.name_requests.emplace_back(
      NameRequest{{shared_.now()}, NameRequest::Kind::list, step.box, step.to});
  Result<void> done;
  if (step.action == Action::list) {
    request.names = TRY(imap_->list());
  } else if (step.action == Action::create) {
    request.kind = NameRequest::Kind::create;
    done = imap_->run("CREATE " + step.box);
  } else if (step.action == Action::rename) {
    request.kind = NameRequest::Kind::rename;
    done = imap_->run(fmt::format("RENAME {} {}", step.box, step.to));
  } else {
    request.kind = NameRequest::Kind::remove;
    selected_.clear();
    done = imap_->run("DELETE " + step.box);
  }
  request.refused = failed_with(done, Errc::exists) || failed_with(done, Errc::not_found);
  if (!request.refused) TRY(done);
  request.span.answered = shared_.now();
  return {};
}

Result<void> Client::append(const Step& step, History& history) {
  const std::uint64_t letter = shared_.letters.write();
  Arrival& arrival =
      history.arrivals.emplace_back(Arrival{{shared_.now()}, Arrival::Kind::original, letter, step.box});
  shared_.deployment.note(name_, fmt::format("sends letter {}", letter));
  const Result<Place> place = imap_->append(step.box, shared_.letters.text(letter));
  arrival.refused = failed_with(place, Errc::over_quota);
  if (!arrival.refused) arrival.place = TRY(place);
  arrival.span.answered = shared_.now();
  if (place) {
    history.name_requests.push_back({.span = arrival.span,
                                     .kind = NameRequest::Kind::look_up,
                                     .name = step.box,
                                     .uid_validity = place->uid_validity});
  }
  return {};
}

Result<void> Client::select(const std::string& mailbox, History& history) {
  selected_.clear();
  const Moment asked = shared_.now();
  const Result<std::uint32_t> uid_validity = imap_->select(mailbox);
  TRY(tolerate(Errc::not_found, uid_validity));
  uid_validity_ = uid_validity.value_or(0);
  if (uid_validity) selected_ = mailbox;
  history.name_requests.push_back(
      {{asked, shared_.now()}, NameRequest::Kind::look_up, mailbox, "", !uid_validity, uid_validity_});
  return {};
}

Result<void> Client::fetch(User& user) {
  History::Listing listing{{shared_.now()}, selected_, uid_validity_};
  Picked seen;
  std::string shown;
  for (const auto& [uid, fetched] : TRY(imap_->fetch_all())) {
    const std::uint64_t letter = TRY(shared_.letters.identify(fetched.bytes));
    listing.messages[uid] = {letter, fetched.flags};
    seen.emplace_back(uid, letter);
    shown += fmt::format(" {}=letter {}/{}", uid, letter, fetched.flags);
  }
  shared_.deployment.note(
      name_, fmt::format("{} of {} holds{}", selected_, user.name, shown.empty() ? " nothing" : shown));
  listing.span.answered = shared_.now();
  user.history.listings.push_back(std::move(listing));
  user.last_seen[uid_validity_] = std::move(seen);
  return {};
}

Result<void> Client::change(const Step& step, const Picked& picked, History& history) {
  std::string command = fmt::format("UID EXPUNGE {}", fmt::join(uids_of(picked), ","));
  Change::Kind kind = Change::Kind::expunge;
  if (step.action != Action::expunge) {
    kind = step.action == Action::set_flags ? Change::Kind::set_flags : Change::Kind::clear_flags;
    std::vector<std::string_view> names;
    for (std::size_t i = 0; i < flag_names.size(); ++i) {
      if ((step.amount >> i & 1) != 0) names.emplace_back(flag_names.at(i));
    }
    command = fmt::format("UID STORE {} {}FLAGS ({})", fmt::join(uids_of(picked), ","),
                          kind == Change::Kind::set_flags ? '+' : '-', fmt::join(names, " "));
  }
  std::vector<Change*> changes;
  for (const auto& [uid, letter] : picked) {
    changes.push_back(&history.changes.emplace_back(
        Change{{shared_.now()}, kind, {uid_validity_, uid}, step.amount % (1U << flag_names.size())}));
  }
  TRY(imap_->run(command));
  for (Change* made : changes) made->span.answered = shared_.now();
  return {};
}

Result<void> Client::transfer(const Step& step, const Picked& picked, History& history) {
  const bool moves = step.action == Action::move;
  std::vector<std::pair<Arrival*, Change*>> requests;
  for (const auto& [uid, letter] : picked) {
    const Span span{shared_.now()};
    requests.emplace_back(
        &history.arrivals.emplace_back(
            Arrival{span, moves ? Arrival::Kind::move : Arrival::Kind::copy, letter, step.to}),
        &history.changes.emplace_back(
            Change{span, moves ? Change::Kind::take_away : Change::Kind::find_gone, {uid_validity_, uid}}));
  }
  const auto copies = TRY(imap_->transfer(moves ? "MOVE" : "COPY", uids_of(picked), step.to));
  for (const auto& [arrival, of_original] : requests) {
    arrival->span.answered = shared_.now();
    arrival->refused = !copies.contains(of_original->place.uid);
    if (!arrival->refused) arrival->place = copies.at(of_original->place.uid);
    if (arrival->refused) of_original->kind = Change::Kind::find_gone;
    if (moves || arrival->refused) of_original->span = arrival->span;
  }
  return {};
}

}  // namespace restante::scenarios
