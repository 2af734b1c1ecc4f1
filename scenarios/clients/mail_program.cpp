// Connections, mailboxes and reading. What it does to messages is in mail_program_changes.cpp.

#include "scenarios/clients/mail_program.h"

#include "io/scheduler.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

using Action = Step::Action;
using NameRequest = History::NameRequest;

constexpr std::uint64_t habits_of_connection = qresync | notify;
constexpr int max_fetches_of_new = 4;

std::string one_of(const std::set<std::string>& names, std::uint64_t choice) {
  return names.empty() ? "INBOX"
                       : *std::next(names.begin(), static_cast<std::ptrdiff_t>(choice % names.size()));
}

}  // namespace

Result<void> check_existence(const User& user, Span span, bool exists) {
  if (!exists && span.answered < user.purge.asked) return violation("{} is said not to exist", user.name);
  if (exists && span.asked > user.purge.answered)
    return violation("{} is served after being purged", user.name);
  return {};
}

Result<void> MailProgram::take(Step& step) {
  if (imap_ && (step.server != connected_by_.server ||
                ((step.habits ^ connected_by_.habits) & habits_of_connection) != 0 || imap_->has_ended()))
    imap_.reset();
  has_picked_ = false;
  choose_mailboxes(step);
  Result<void> done = imap_ ? Result<void>() : connect(step);
  if (done) done = carry_out(step);
  if (!done || step.has(leaves)) imap_.reset();
  return done;
}

void MailProgram::choose_mailboxes(Step& step) const {
  const std::uint64_t choice = shared_.clock;
  if (step.to == any_mailbox) step.to = one_of(user_.existing, choice);
  if (step.box != any_mailbox) return;
  if (step.action == Action::append) {
    step.box = one_of(user_.existing, choice);
  } else {
    step.box =
        user_.stocked.contains(selected_) && choice % 5 != 0 ? selected_ : one_of(user_.stocked, choice / 5);
  }
}

Result<void> MailProgram::connect(const Step& step) {
  connected_by_ = step;
  cache_ = nullptr;
  const Moment asked = shared_.now();
  auto client = ImapClient::connect(shared_.deployment.ports().network,
                                    *shared_.deployment.endpoints(step.server).imap, user_.name, password);
  TRY(tolerate(Errc::denied, client));
  TRY(check_existence(user_, {asked, shared_.now()}, client.has_value()));
  imap_ = TRY(std::move(client));
  imap_->hand_lines_to(std::bind_front(&MailProgram::follow, this));
  if (step.has(qresync)) TRY(imap_->run("ENABLE QRESYNC"));
  return step.has(notify) ? imap_->run("NOTIFY SET (SELECTED (MessageNew MessageExpunge FlagChange))")
                          : Result<void>();
}

Result<void> MailProgram::follow(const ImapClient::Line& line) {
  if (cache_ == nullptr) return {};
  if (line.text.starts_with("* BYE ") && line.text.contains("deleted") && is_lasting(selected_) &&
      user_.purge.asked == unanswered)
    return violation("a client in {} is told {:?}", selected_, line.text);
  return cache_->follow(line);
}

Result<void> MailProgram::carry_out(Step& step) {
  if (step.action >= Action::create) return change_names(step);
  if (step.action == Action::append) return append(step);
  if (cache_ == nullptr || selected_ != step.box) TRY(select(step.box));
  if (cache_ == nullptr) return {};
  if (step.action == Action::fetch) return fetch_from(1);
  TRY(fetch_new());
  if (step.action != Action::watch) return act_on_messages(step);
  const Duration pause = 1ms * static_cast<std::int64_t>(step.amount);
  TRY(step.has(notify) ? sleep_for(pause) : imap_->idle(pause));
  return check_cache();
}

Result<void> MailProgram::change_names(const Step& step) {
  if (step.action == Action::remove && !is_lasting(selected_)) TRY(unselect());
  NameRequest& request = history_.name_requests.emplace_back(
      NameRequest{{shared_.now()}, NameRequest::Kind::list, step.box, step.to});
  Result<void> done;
  if (step.action == Action::list) {
    user_.existing = request.names = TRY(imap_->list());
  } else if (step.action == Action::create) {
    request.kind = NameRequest::Kind::create;
    done = imap_->run("CREATE " + step.box);
    if (done) user_.existing.insert(step.box);
  } else {
    const bool renames = step.action == Action::rename;
    request.kind = renames ? NameRequest::Kind::rename : NameRequest::Kind::remove;
    for (std::set<std::string>* names : {&user_.existing, &user_.stocked})
      std::erase_if(*names, [&](const std::string& it) { return it.starts_with(step.box); });
    done = imap_->run(renames ? fmt::format("RENAME {} {}", step.box, step.to) : "DELETE " + step.box);
    if (done && renames) user_.existing.insert(step.to);
  }
  request.refused = failed_with(done, Errc::exists) || failed_with(done, Errc::not_found);
  if (!request.refused) TRY(done);
  request.span.answered = shared_.now();
  return {};
}

Result<void> MailProgram::append(Step& step) {
  const std::uint64_t letter = shared_.write_letter(step);
  History::Arrival& arrival = history_.arrivals.emplace_back(
      History::Arrival{{shared_.now()}, History::Arrival::Kind::original, letter, step.box});
  shared_.deployment.note(name_, fmt::format("sends letter {}", letter));
  const Result<Place> place = imap_->append(step.box, shared_.letters.text(letter));
  if (failed_with(place, Errc::not_found)) user_.existing.erase(step.box);
  arrival.refused = failed_with(place, Errc::over_quota);
  if (!arrival.refused) arrival.place = TRY(place);
  arrival.span.answered = shared_.now();
  if (!place) return {};
  user_.stocked.insert(step.box);
  history_.name_requests.push_back({.span = arrival.span,
                                    .kind = NameRequest::Kind::look_up,
                                    .name = step.box,
                                    .uid_validity = place->uid_validity});
  return {};
}

Result<void> MailProgram::select(const std::string& mailbox) {
  TRY(unselect());
  selected_ = mailbox;
  cache_ = &caches_.try_emplace(mailbox, shared_.letters, user_).first->second;
  const Moment asked = shared_.now();
  const Result<void> selected =
      imap_->run("SELECT " + mailbox + cache_->begin_selection(connected_by_.has(qresync)));
  TRY(tolerate(Errc::not_found, selected));
  history_.name_requests.push_back({{asked, shared_.now()},
                                    NameRequest::Kind::look_up,
                                    mailbox,
                                    "",
                                    !selected,
                                    selected ? cache_->uid_validity() : 0});
  if (selected) return {};
  cache_ = nullptr;
  user_.existing.erase(mailbox);
  user_.stocked.erase(mailbox);
  return {};
}

// So that no news of one mailbox can be taken for news of the next.
Result<void> MailProgram::unselect() {
  if (cache_ != nullptr) TRY(imap_->run("UNSELECT"));
  cache_ = nullptr;
  return {};
}

Result<void> MailProgram::fetch_from(std::uint32_t first) {
  History::Listing listing{
      .span = {shared_.now()}, .mailbox = selected_, .uid_validity = cache_->uid_validity(), .first = first};
  const std::uint32_t first_unknown = cache_->first_unknown();
  const auto answer = imap_->execute(fmt::format("UID FETCH {}:* (FLAGS {}RFC822.SIZE BODY.PEEK[])", first,
                                                 connected_by_.has(qresync) ? "MODSEQ " : ""));
  // It may go on to act on what it has got of an answer that breaks off.
  if (!answer) list_cache(listing.span.asked, first_unknown, cache_->first_unknown() - 1);
  const std::vector<ImapClient::Line> lines = TRY(answer);
  for (const auto& [uid, fetched] : TRY(ImapClient::messages_in(lines))) {
    const std::uint64_t letter = TRY(shared_.letters.identify(fetched.bytes));
    if (uid >= first) listing.messages[uid] = {letter, fetched.flags};
  }
  if (first == 1 && listing.messages.size() != cache_->exists() &&
      !lines.back().text.contains("[EXPUNGEISSUED]"))
    return violation("{} messages exist, and {} were fetched", cache_->exists(), listing.messages.size());
  listing.span.answered = shared_.now();
  record(std::move(listing));
  return {};
}

void MailProgram::record(History::Listing listing) {
  listing.client = name_;
  listing.time = shared_.deployment.elapsed();
  history_.listings.push_back(std::move(listing));
}

// It takes another try if one of them is expunged meanwhile.
Result<void> MailProgram::fetch_new() {
  for (int tries = 0; tries < max_fetches_of_new && cache_->known().size() < cache_->exists(); ++tries)
    TRY(fetch_from(cache_->first_unknown()));
  return {};
}

Result<void> MailProgram::check_cache() {
  const Moment asked = shared_.now();
  TRY(imap_->run("NOOP"));
  list_cache(asked, 1, cache_->known().size() < cache_->exists() ? cache_->first_unknown() - 1 : UINT32_MAX);
  return {};
}

void MailProgram::list_cache(Moment asked, std::uint32_t first, std::uint32_t last) {
  History::Listing listing{{asked, shared_.now()}, selected_, cache_->uid_validity(), {}, first, last, true};
  for (const MailboxCache::Known& it : cache_->known()) {
    if (it.uid >= first) listing.messages[it.uid] = it.message;
  }
  record(std::move(listing));
}

}  // namespace restante::scenarios
