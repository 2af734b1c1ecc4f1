#include "core/delivery/filtering/execution.h"

#include <fmt/core.h>

#include "core/coord/interruption.h"
#include "core/jobs/learning/batch.h"
#include "core/mail/history/history.h"
#include "faults/faults.h"

namespace restante::delivery {
namespace {

using Kind = sieve::Action::Kind;

constexpr std::size_t most_error_fields = 8;

bool sends(const sieve::Action& action) {
  return action.kind == Kind::redirect || action.kind == Kind::vacation || action.kind == Kind::notify;
}

std::unexpected<Error> outdated() {
  faults::probe<"sieve.cache_is_outdated">();
  return fail(Errc::conflict, "the account's scripts or mailboxes have changed");
}

}  // namespace

Result<void> Execution::run(const sieve::Outcome& outcome, const std::string& home) {
  const std::vector<sieve::Action>& actions = outcome.actions;
  if (!outcome.error.empty()) failures_.push_back(outcome.error);
  const auto rejection = std::ranges::find(actions, Kind::reject, &sieve::Action::kind);
  for (const sieve::Action& action : actions) {
    if (action.stores()) TRY(plan_copy(action, outcome.error.empty() ? home : mail::inbox_name));
  }
  // Then whatever the last script has handed the message to has the only copy that the user can count on.
  const bool is_given_away =
      rejection == actions.end() && std::ranges::count(actions, Kind::keep, &sieve::Action::kind) == 0 &&
      std::ranges::none_of(copies_,
                           [&](const Copy& it) { return it.mailbox.account == host_.user().account; });
  for (const sieve::Action& action : actions) {
    if (sends(action)) TRY(plan_mail(action, is_given_away && action.is_from_last_script));
  }
  TRY(store());
  if (copies_.empty() && !situation_.is_imap_event) TRY(account_for_absence(actions));
  TRY(coord::may_be_interrupted<"sieve.before_sending">());
  TRY(outbox_.send(std::bind_front(&Execution::file_copy_of, this)));
  for (const sieve::Action& action : actions) {
    if (action.kind == Kind::pipe && !TRY(pipe(action)) && is_given_away && action.is_from_last_script)
      TRY(store_in_inbox(action.header));
  }
  // Last, so that no power cut leaves a mark without its message. After a failure here, the next such message
  // is delivered too.
  for (const sieve::Mark& mark : outcome.seen) {
    if (rejection == actions.end())
      (void)mail::Tracking(host_.account(), mail::Tracked::duplicate, mark.key).remember(mark.period);
  }
  TRY(host_.service().mail.store().sync());
  return rejection == actions.end() ? Result<void>() : refuse(Refusal::rejected, rejection->text);
}

// Only a copy in the user's own account checks the cache by itself, in the write that announces it.
Result<void> Execution::make_current() {
  if (!is_current_ && !host_.is_for(TRY(host_.account().read_header()))) return outdated();
  is_current_ = true;
  return {};
}

void Execution::note_failure(const sieve::Action& action, std::string_view what) {
  failures_.push_back(action.place.empty() ? std::string(what) : fmt::format("{}: {}", action.place, what));
}

void Execution::keep_instead(const sieve::Action& action) {
  const auto inbox = mail::MailboxRef::inbox_of(host_.user().account);
  if (!situation_.is_imap_event && std::ranges::count(copies_, inbox, &Copy::mailbox) == 0)
    copies_.push_back({inbox, {}, action.header});
}

Result<Target> Execution::target_for(const sieve::Filing& filing) {
  Result<Target> target = host_.find_target(filing);
  if (!failed_with(target, Errc::not_found) || (!filing.creates && !host_.options().creates_mailboxes))
    return target;
  TRY(make_current());
  return host_.create_target(filing);
}

Result<void> Execution::plan_copy(const sieve::Action& action, const std::string& home) {
  const sieve::Filing& filing = action.filing.value();
  const bool goes_home = filing.mailbox.empty();
  if (action.kind == Kind::keep && situation_.is_imap_event) return {};
  Result<Target> target = goes_home ? host_.find_own(home) : target_for(filing);
  if (goes_home && is_no_target(target)) target = host_.find_own(mail::inbox_name);
  if (target) {
    copies_.push_back(
        {target->ref, target->scope.of(flags_named(filing.flags)), action.header, action.place});
    return {};
  }
  host_.service().mail.note_if_damaged(host_.user().account, target);
  if (!is_no_target(target)) TRY(tolerate(Errc::corrupt, target));
  const std::string name = sieve::shown(filing.mailbox);
  note_failure(action, failed_with(target, Errc::not_found) ? "there is no mailbox " + name
                                                            : "mail cannot be filed into " + name);
  keep_instead(action);
  return {};
}

Result<void> Execution::plan_mail(const sieve::Action& action, bool is_only_copy) {
  const bool is_redirect = action.kind == Kind::redirect;
  if (!action.withheld.empty() && !is_redirect) return {};
  TRY(make_current());
  const Result<void> drafted = action.withheld.empty() ? outbox_.draft(action, is_only_copy)
                                                       : refuse(Refusal::impossible, action.withheld);
  if (!failed_with(drafted, Errc::refused)) return drafted;
  note_failure(action, fmt::format("nothing is sent to {}: {}", sieve::shown(action.recipients.front()),
                                   drafted.error().message));
  if (is_redirect && is_only_copy) keep_instead(action);
  return {};
}

Result<void> Execution::store() {
  const mail::AccountId& own = host_.user().account;
  const std::vector<std::vector<Copy>> groups = in_groups(copies_, own);
  if (groups.empty() || groups.front().front().mailbox.account != own) TRY(make_current());
  for (const std::vector<Copy>& group : groups) TRY(store(group));
  return {};
}

// For mail that gets no copy. What is discarded is kept for an undo, and the rest is only told of.
Result<void> Execution::account_for_absence(std::span<const sieve::Action> actions) {
  const auto is_elsewhere = [](const sieve::Action& it) {
    return it.kind == Kind::reject || it.kind == Kind::redirect;
  };
  auto cause = std::ranges::find(actions, Kind::discard, &sieve::Action::kind);
  if (cause == actions.end() || std::ranges::count(actions, Kind::reject, &sieve::Action::kind) > 0)
    cause = std::ranges::find_if(actions, is_elsewhere);
  if (cause == actions.end()) return {};

  mail::HistoryEvent event = event_;
  event.details["rule"] = cause->place;
  if (cause->kind == Kind::discard) {
    event.kind = mail::HistoryEvent::Kind::discard;
    return store_discarded(host_.service(), host_.user().account, message_, cause->header, event);
  }
  if (cause->kind == Kind::reject) event.kind = mail::HistoryEvent::Kind::reject;
  if (cause->kind == Kind::redirect) event.details["redirected_to"] = cause->recipients.front();
  return tolerate(Errc::no_space, note_event(host_.account(), event));
}

Result<void> Execution::store_in_inbox(const sieve::HeaderBytes& header) {
  if (situation_.is_imap_event) return {};
  const auto inbox = mail::MailboxRef::inbox_of(host_.user().account);
  const auto planned = std::ranges::find(copies_, inbox, &Copy::mailbox);
  return store(std::vector{planned == copies_.end() ? Copy{inbox, {}, header} : *planned});
}

Result<void> Execution::store(std::span<const Copy> group) {
  const auto inbox = mail::MailboxRef::inbox_of(host_.user().account);
  const bool is_own = group.front().mailbox.account == inbox.account;
  const bool is_inbox = group.size() == 1 && group.front().mailbox == inbox;
  if (is_inbox && has_inbox_copy_) return {};
  std::string fields;
  for (const std::string& failure :
       std::span(failures_).first(std::min(failures_.size(), most_error_fields))) {
    if (is_own) fields += sieve::text_field("X-Sieve-Error", failure);
  }
  const mail::Premise premise = [this](const mail::AccountHeader& header) {
    return is_current_ || host_.is_for(header);
  };
  // Once there is a copy, a bounce would be untrue.
  const Result<mail::Upload::Receipt> stored = store_group(
      host_.service(), group, fields, message_, delivery_event(), premise, is_own && first_uid_ != 0);
  if (failed_with(stored, Errc::conflict) && !is_current_) return outdated();
  if (!stored) return is_inbox ? without_value(stored) : store_elsewhere(group, stored.error());
  is_current_ = true;
  has_inbox_copy_ = has_inbox_copy_ || std::ranges::count(group, inbox, &Copy::mailbox) > 0;
  if (first_uid_ == 0) first_uid_ = stored->uid;
  return {};
}

// A mailbox that has gone, is damaged or is another's and full must not cost the message. And once there is a
// copy, to wait for another's account would add one with each attempt.
Result<void> Execution::store_elsewhere(std::span<const Copy> group, const Error& error) {
  const bool is_lost = error.code == Errc::not_found || error.code == Errc::corrupt;
  const bool is_foreign = group.front().mailbox.account != host_.user().account;
  if (is_lost && group.size() > 1) {
    TRY(make_current());
    // Some may have their copy already, but two are better than none.
    for (const Copy& copy : group) TRY(store({&copy, 1}));
    return {};
  }
  if (is_lost || (is_foreign && error.code == Errc::no_account)) {
    failures_.emplace_back("a mailbox has gone or is damaged");
  } else if (is_foreign && error.code == Errc::over_quota) {
    failures_.emplace_back("a shared mailbox is full");
  } else if (is_foreign && error.code == Errc::busy && first_uid_ != 0) {
    failures_.emplace_back("a shared mailbox is locked");
  } else {
    return std::unexpected(error);
  }
  TRY(make_current());
  return store_in_inbox(group.front().header);
}

// The mail goes out even if its copy has no place.
Result<void> Execution::file_copy_of(const sieve::Action& sent) {
  const auto file = [&]() -> Result<void> {
    const Target target = TRY(target_for(sent.filing.value()));
    sieve::ContentInMemory content(sent.text);
    const std::unique_ptr<sieve::Message> mail = TRY(sieve::Message::open(content, ""));
    const Copy copy{target.ref, target.scope.of(flags_named(sent.filing.value().flags)),
                    mail->header()->shared_bytes()};
    return without_value(store_group(host_.service(), {&copy, 1}, "", *mail,
                                     {mail::HistoryEvent::Kind::append, event_.actor}));
  };
  const Result<void> filed = file();
  if (!is_no_target(filed)) TRY(tolerate(Errc::corrupt, tolerate(Errc::over_quota, filed)));
  if (!filed) note_failure(sent, "no copy can be filed into " + sieve::shown(sent.filing.value().mailbox));
  return {};
}

// Returns whether the program is going to get it.
Result<bool> Execution::pipe(const sieve::Action& action) {
  const Service& service = host_.service();
  if (!service.learning.programs.contains(action.program.front())) {
    note_failure(action, "there is no program " + sieve::shown(action.program.front()));
    return false;
  }
  jobs::learning::Batch batch(service.mail, service.learning, host_.user().account,
                              {.lesson = jobs::learning::Lesson::pipe, .program = action.program});
  const std::string& header = *action.header;
  batch.add(0, message_.size_with(header),
            [&](const mail::ByteSink& sink) { return message_.write_with(header, sink); });
  const Result<void> held = batch.hold();
  TRY(tolerate(Errc::corrupt, tolerate(Errc::too_large, held)));
  const bool is_queued = held && batch.size() > 0;
  if (!is_queued)
    note_failure(action, held ? "the message is too large for a program" : held.error().message);
  batch.release([](std::uint32_t) { return true; });
  return is_queued;
}

mail::HistoryEvent Execution::delivery_event() const {
  mail::HistoryEvent event = event_;
  if (!failures_.empty()) event.details["error"] = failures_.front();
  return event;
}

}  // namespace restante::delivery
