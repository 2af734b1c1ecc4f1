#include "core/jobs/submissions/attempt.h"

#include "core/jobs/submissions/blind_copies.h"
#include "core/jobs/submissions/relay.h"
#include "faults/faults.h"

namespace restante::jobs::submissions {
namespace {

using Outcome = Recipient::Outcome;

constexpr Duration longest_retry = 1h;
constexpr int tries_to_settle = 4;

struct Verdict {
  State state = State::pending;
  std::string detail;
  bool counts = true;
};

Verdict verdict_on(std::string_view step, const Relay::Reply& refusal) {
  return {refusal.is_permanent() ? State::failed : State::pending, std::string(step) + ": " + refusal.text()};
}

void apply(const Verdict& verdict, Submission& it, const Options& options, WallTime now) {
  it.detail = verdict.detail;
  if (!verdict.counts) --it.attempts;
  if (verdict.state != State::pending) return it.end(verdict.state, now, options.retention);
  it.is_handed_over = false;
  if (verdict.counts && it.attempts >= options.attempts) return it.end(State::failed, now, options.retention);
  Duration wait = verdict.counts ? options.first_retry : 0s;
  for (std::uint32_t i = 1; i < it.attempts && wait < longest_retry; ++i)
    wait = std::min(2 * wait, longest_retry);
  it.state = State::pending;
  it.due = now + wait;
}

Result<Submission> change_if_claimed(SubmissionStore& submission_store, const std::string& id,
                                     std::uint64_t claim, const SubmissionStore::Change& change) {
  return submission_store.change(id, [&](Submission& it) -> Result<void> {
    if (it.state != State::sending || it.claim != claim)
      return fail(Errc::conflict, "the attempt was overtaken");
    return change(it);
  });
}

Result<void> wind_up(SubmissionStore& submission_store, const Result<Submission>& settled) {
  if (!settled) return unless_overtaken(settled);
  submission_store.context().ports().log.write(
      settled->state == State::sent ? Log::Level::info : Log::Level::warning,
      settled->has_ended() ? "submission_ended" : "submission_put_off",
      {{"id", settled->id()}, {"state", name_of(settled->state)}, {"detail", settled->detail}});
  return submission_store.tidy(*settled);
}

class Attempt {
 public:
  Attempt(SubmissionStore& submission_store, const Options& options, Submission seen)
      : submission_store_(submission_store),
        context_(submission_store.context()),
        options_(options),
        mail_(std::move(seen)),
        claim_(context_.ports().random.next()) {}

  Result<void> run() {
    if (const Result<void> claimed = claim(); !claimed) {
      if (unless_overtaken(claimed)) return {};
      (void)settle({.detail = claimed.error().message, .counts = false});  // The claim may have landed.
      return claimed;
    }
    const Result<Verdict> verdict = converse();
    Result<void> settled = settle(verdict ? *verdict : verdict_on_failure(verdict.error()));
    if (relay_ && verdict) relay_->quit();
    return settled;
  }

 private:
  Result<void> claim() {
    mail_ = TRY(submission_store_.change(mail_.id(), [this](Submission& it) -> Result<void> {
      if (it.state != State::pending || it.due > context_.now()) return fail(Errc::conflict);
      it.state = State::sending;
      it.claim = claim_;
      it.due = context_.now() + options_.sending_timeout;
      ++it.attempts;
      for (Recipient& recipient : it.recipients) recipient = {recipient.address};
      return {};
    }));
    return {};
  }

  Result<Verdict> converse() {
    if (is_cancelled()) return fail(Errc::cancelled);
    relay_ = TRY(Relay::open(context_.ports(), options_.relay, deadline_in(options_.sending_timeout)));
    if (const auto objection = relay_->objection_to(mail_.needs, mail_.copy.size))
      return refused_for_all({State::failed, *objection});
    const Relay::Reply to_sender = TRY(relay_->mail_from(mail_.sender, mail_.needs, mail_.copy.size));
    if (!to_sender.is_success()) return refused_for_all(verdict_on("MAIL", to_sender));
    if (const std::optional<Verdict> verdict = TRY(name_recipients())) return *verdict;
    if (const std::optional<Relay::Reply> refusal = TRY(relay_->begin_data()))
      return refused_for_all(verdict_on("DATA", *refusal));
    const Result<void> written = write_copy();
    if (failed_with(written, Errc::corrupt))
      return Verdict{State::failed, "damage in the store: " + written.error().message};
    TRY(written);
    if (TRY(is_owner_purged(context_, mail_))) return Verdict{State::failed, "the account is being purged"};
    if (is_cancelled()) return fail(Errc::cancelled);
    return hand_over();
  }

  // The mail goes only once. So while attempts are left, all recipients wait for one that is put off.
  Result<std::optional<Verdict>> name_recipients() {
    std::optional<Verdict> put_off;
    for (Recipient& recipient : mail_.recipients) {
      const Relay::Reply reply = TRY(relay_->rcpt_to(recipient.address));
      if (reply.is_success()) continue;
      recipient.reply = reply.text();
      if (reply.is_permanent() || mail_.attempts >= options_.attempts) {
        recipient.outcome = Outcome::refused;
      } else {
        put_off = verdict_on("RCPT", reply);
      }
    }
    if (put_off || std::ranges::count(mail_.recipients, Outcome::unsent, &Recipient::outcome) > 0)
      return put_off;
    return Verdict{State::failed, "the relay refuses every recipient"};
  }

  Result<void> write_copy() {
    BccFilter filter;
    TRY(read_copy(context_, mail_,
                  [&](std::string_view piece) { return relay_->write_data(filter.pass(piece)); }));
    return relay_->write_data(filter.finish());
  }

  Result<Verdict> hand_over() {
    const Shield shield;  // From here on, breaking off would leave the outcome unknown.
    TRY(change_if_claimed(submission_store_, mail_.id(), claim_, [this](Submission& it) -> Result<void> {
      it.is_handed_over = true;
      it.recipients = recipients_with(Outcome::unknown, "");
      return {};
    }));
    const Result<Relay::Reply> reply = relay_->end_data();
    if (!reply || reply->code / 100 == 3) {
      mail_.recipients = recipients_with(Outcome::unknown, "");
      return Verdict{State::unknown,
                     "no answer to the message: " + (reply ? reply->text() : reply.error().message)};
    }
    if (!reply->is_success() && !reply->is_permanent())
      return refused_for_all({State::pending, reply->text()});
    mail_.recipients =
        recipients_with(reply->is_success() ? Outcome::accepted : Outcome::refused, reply->text());
    return Verdict{reply->is_success() ? State::sent : State::failed, reply->text()};
  }

  // The user's notice has only the recipients' replies.
  Verdict refused_for_all(Verdict verdict) {
    mail_.recipients = recipients_with(Outcome::unsent, verdict.detail);
    return verdict;
  }

  // With that outcome for those that the relay has not refused.
  std::vector<Recipient> recipients_with(Outcome outcome, const std::string& reply) const {
    std::vector<Recipient> recipients = mail_.recipients;
    for (Recipient& it : recipients) {
      if (it.outcome == Outcome::unsent) it = {it.address, outcome, reply};
    }
    return recipients;
  }

  // Any failure comes before the line that ends the message.
  static Verdict verdict_on_failure(const Error& error) {
    return {State::pending, error.message, error.code != Errc::cancelled};
  }

  // Nobody else knows the verdict, so it is worth some tries.
  Result<void> settle(const Verdict& verdict) {
    const Shield shield;
    for (int tries = 1;; ++tries) {
      const Result<Submission> settled =
          change_if_claimed(submission_store_, mail_.id(), claim_, [&](Submission& it) -> Result<void> {
            it.recipients = mail_.recipients;
            apply(verdict, it, options_, context_.now());
            return {};
          });
      if (unless_overtaken(settled) || tries == tries_to_settle) return wind_up(submission_store_, settled);
      TRY(sleep_for(1s));
    }
  }

  SubmissionStore& submission_store_;
  mail::Context& context_;
  const Options& options_;
  Submission mail_;
  std::uint64_t claim_;
  std::unique_ptr<Relay> relay_;
};

}  // namespace

Result<void> attempt(SubmissionStore& submission_store, const Options& options, const Submission& seen) {
  if (TRY(submission_store.discard_if_purged(seen))) return {};
  return Attempt(submission_store, options, seen).run();
}

Result<void> give_up_on_attempt(SubmissionStore& submission_store, const Options& options,
                                const Submission& seen) {
  return wind_up(
      submission_store,
      change_if_claimed(submission_store, seen.id(), seen.claim, [&](Submission& it) -> Result<void> {
        if (it.is_handed_over) faults::probe<"submissions.silent_after_hand_over">();
        const State next = it.is_handed_over ? State::unknown : State::pending;
        apply({next, "the attempt did not end in time"}, it, options, submission_store.context().now());
        return {};
      }));
}

}  // namespace restante::jobs::submissions
