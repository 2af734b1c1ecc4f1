#include "core/delivery/filtering/outbox.h"

#include <fmt/core.h>

#include "core/jobs/submissions/submissions.h"
#include "faults/faults.h"

namespace restante::delivery {
namespace {

namespace submissions = jobs::submissions;

constexpr std::chrono::seconds redirect_memory = 24h;
constexpr Duration time_for_rival = 1s;
constexpr int most_claims = 8;

mail::Tracked tracked_as(const sieve::Action& action) {
  return action.kind == sieve::Action::Kind::vacation ? mail::Tracked::reply : mail::Tracked::redirect;
}

}  // namespace

Outbox::~Outbox() {
  mail::Context& context = host_.service().mail;
  for (const Draft& draft : drafts_) {
    // A writer need not know of the release, which may be a rival's.
    if (draft.is_released && !faults::fires<"sieve.misses_release">()) continue;
    const auto unsent =
        static_cast<std::uint32_t>(draft.may_be_claimed ? 0 : draft.action->recipients.size());
    context.in_background("withdraw",
                          [&context, owner = host_.user().account, id = draft.id,
                           kind = tracked_as(*draft.action), unsent]() -> Result<void> {
                            TRY(submissions::withdraw_draft(context, id));
                            mail::Account account(context, owner);
                            return unsent == 0 ? Result<void>() : return_allowance(account, kind, unsent);
                          });
  }
}

// A message with the same id, bytes and envelope is taken for a retry. One without an id is sent each time.
Result<std::optional<sieve::Mark>> Outbox::mark_of(const sieve::Action& action) {
  if (action.once) return action.once->period > 0s ? action.once : std::nullopt;
  const std::string id = message_.header()->first("Message-ID").value();
  if (id.empty() || situation_.is_imap_event) return std::nullopt;
  return sieve::Mark{fmt::format("{} {:?} {:?} {:?} {}", name_of(action.kind), situation_.sender.value_or(""),
                                 action.recipients.front(), id, TRY(message_.fingerprint())),
                     redirect_memory};
}

Result<mail::BlobId> Outbox::write(const sieve::Action& action, bool is_only_copy) {
  const Service& service = host_.service();
  const bool is_reply = tracked_as(action) == mail::Tracked::reply;
  TRY(take_allowance(host_.account(), tracked_as(action),
                     static_cast<std::uint32_t>(action.recipients.size()),
                     is_reply ? host_.options().replies_per_day : host_.options().redirects_per_day));
  const bool is_redirect = action.kind == sieve::Action::Kind::redirect;
  const auto bytes = [&](const mail::ByteSink& sink) {
    if (!is_redirect) return sink(action.text);
    return message_.write_with(fmt::format("{}: {}\r\n{}", sieve::redirect_field, situation_.users_address(),
                                           sieve::Header(action.header).without("Return-Path")),
                               sink);
  };
  return draft_submission(
      service.mail, service.submissions, host_.user(), {action.sender, action.recipients}, bytes,
      is_redirect && is_only_copy ? submissions::Purpose::only_copy : submissions::Purpose::automatic);
}

Result<void> Outbox::draft(const sieve::Action& action, bool is_only_copy) {
  mail::Context& context = host_.service().mail;
  if (!host_.service().submissions.relay.address)
    return refuse(Refusal::impossible, "the server has no relay to send mail by");
  Draft draft{&action};
  if (const std::optional<sieve::Mark> mark = TRY(mark_of(action))) {
    draft.period = mark->period;
    const auto entry = draft.tracking.emplace(host_.account(), tracked_as(action), mark->key).find();
    TRY(tolerate(Errc::corrupt, entry));
    if (entry && *entry && !(*entry)->draft) return {};
  }
  const Result<mail::BlobId> id = write(action, is_only_copy);
  context.note_if_damaged(host_.user().account, id);
  if (failed_with(id, Errc::corrupt)) return refuse(Refusal::impossible, "stored data is damaged");
  if (failed_with(id, Errc::invalid) || failed_with(id, Errc::too_large) || failed_with(id, Errc::over_quota))
    return refuse(Refusal::impossible, id.error().message);
  draft.id = TRY(id);
  drafts_.push_back(std::move(draft));
  return {};
}

// Where the account cannot tell what has been sent, a redirect goes, and a reply does not.
Result<mail::TrackedEntry> Outbox::claim(Draft& draft, const std::optional<mail::BlobId>& spent) {
  const mail::TrackedEntry own{.expires = host_.service().mail.now() + draft.period, .draft = draft.id};
  if (!draft.tracking) return own;
  Result<mail::TrackedEntry> entry = draft.tracking->claim(draft.period, draft.id, spent);
  host_.service().mail.note_if_damaged(host_.user().account, entry);
  if (!failed_with(entry, Errc::corrupt) && !failed_with(entry, Errc::over_quota)) return entry;
  draft.tracking.reset();
  return tracked_as(*draft.action) == mail::Tracked::reply ? mail::TrackedEntry() : own;
}

Result<void> Outbox::send(Draft& draft, const FileCopy& file_copy) {
  std::optional<mail::BlobId> spent;
  for (int claims = 0; claims < most_claims && spent != draft.id; ++claims) {
    draft.may_be_claimed = true;
    const mail::TrackedEntry entry = TRY(claim(draft, spent));
    const std::optional<mail::BlobId>& chosen = entry.draft;
    draft.may_be_claimed = chosen == draft.id;
    // The record of so old a draft can be gone although it was sent.
    if (!chosen || entry.expires - draft.period + submissions::scripts_retention < host_.service().mail.now())
      return {};
    if (chosen != draft.id) faults::probe<"sieve.meets_rival_draft">();
    // A rival that lives is about to file the copy.
    if (chosen != draft.id && draft.action->filing && claims == 0) {
      TRY(sleep_for(time_for_rival));
      continue;
    }
    if (!TRY(submissions::release_draft(host_.service().mail, *chosen))) {
      faults::probe<"sieve.draft_is_gone">();
      spent = chosen;
      continue;
    }
    draft.is_released = chosen == draft.id;
    if (draft.action->filing) TRY(file_copy(*draft.action));
    if (draft.tracking) (void)draft.tracking->confirm(*chosen);  // Else the submission's record tells.
    return {};
  }
  return fail(Errc::cancelled, "the delivery took so long that what it was to send has been discarded");
}

Result<void> Outbox::send(const FileCopy& file_copy) {
  for (Draft& draft : drafts_) TRY(send(draft, file_copy));
  return {};
}

}  // namespace restante::delivery
