#include "core/undo/undo.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/mail/history/history.h"
#include "core/mail/removed/handover.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/follow_up.h"
#include "core/mail/write/mailbox_change.h"
#include "core/mail/write/recovery.h"
#include "core/undo/candidates.h"
#include "core/undo/homes.h"
#include "core/wire/rfc3339.h"
#include "faults/faults.h"
#include "io/counted.h"

namespace restante::undo {
namespace {

constexpr int max_plans = 8;

class Undo : Pinned {
 public:
  Undo(mail::Account& account, const Request& request)
      : account_(account),
        context_(account.context()),
        request_(request),
        homes_(account, request, outcome_),
        candidates_(account, request, homes_, outcome_) {}

  // False if a mailbox has come or gone meanwhile: its mail may have been met without its settings.
  Result<bool> plan() {
    const std::uint64_t filing = TRY(account_.read_header()).filing;
    TRY(finish_removals(account_));
    TRY(homes_.load());
    TRY(candidates_.collect());
    const auto is_known = [this](const auto& it) { return homes_.knows_settings_of(it.first); };
    return std::ranges::all_of(candidates_.by_origin(), is_known) ||
           TRY(account_.read_header()).filing == filing;
  }

  Result<Outcome> carry_out() {
    TRY(tell_what_is_given_up());
    if (!homes_.knows_asked_mailbox() && candidates_.by_origin().empty() && outcome_.shortfalls.empty())
      return fail(
          Errc::not_found,
          fmt::format("there is no mailbox {:?}, and the recovery area knows of none", request_.mailbox));
    TRY(check_room());
    for (const auto& [origin, candidates] : candidates_.by_origin()) TRY(bring_back(origin, candidates));
    if (expired_ > 0)
      outcome_.shortfalls.push_back(counted(expired_, "message has", "messages have") +
                                    " left the recovery area during the undo");
    if (request_.reverses_moves && request_.filter.is_empty()) TRY(homes_.reverse_renames());
    TRY(context_.store().sync());
    return std::move(outcome_);
  }

 private:
  Result<void> tell_what_is_given_up() {
    WallTime since = request_.since;
    if (!request_.session.empty()) {
      WallTime began = WallTime::max();
      TRY(tolerate(Errc::corrupt, visit_history(account_, [&](const mail::HistoryEvent& it) {
                     if (it.actor.session == request_.session) began = std::min(began, it.time);
                   })));
      if (began == WallTime::max() && candidates_.by_origin().empty())
        return fail(Errc::not_found, "the account's history knows no such session");
      since = std::max(since, began);
    }
    for (const auto& [worth, until] : candidates_.area().given_up_until) {
      if (until < since || (worth == mail::Worth::move && !request_.reverses_moves)) continue;
      outcome_.shortfalls.push_back(fmt::format(
          "what was {} up to {} has left the recovery area",
          std::array{"moved", "discarded", "removed"}.at(std::to_underlying(worth)), wire::rfc3339(until)));
    }
    if (TRY(account_.read_header()).may_have_orphans())
      outcome_.shortfalls.emplace_back(
          "damage has left mail that no record names; `scrub --repair` files it");
    return {};
  }

  // An account that is over its quota bounces mail.
  Result<void> check_room() {
    const mail::Account::State state = TRY(account_.read_state());
    std::set<mail::MailboxId> exempt;
    for (const mail::MailboxEntry& entry : state.mailboxes) {
      if (!entry.counts) exempt.insert(entry.id);
    }
    mail::Usage wanted;
    for (const auto& [origin, candidates] : candidates_.by_origin()) {
      if (exempt.contains(homes_.find(origin).id.value_or(origin))) continue;
      for (const Candidate* it : candidates)
        wanted = wanted + (it->is_present ? mail::Usage() : mail::Usage{it->message.blob.size, 1});
    }
    mail::AccountHeader at_rest = state.header;
    at_rest.reserved = {};
    if (check_quota(at_rest, wanted, {})) return {};
    const std::string why = fmt::format("the quota has no room for {} of {}; raise it first, or undo less",
                                        counted(wanted.messages, "message"), counted(wanted.bytes, "byte"));
    if (!request_.is_dry_run) return fail(Errc::over_quota, why);
    outcome_.shortfalls.push_back(why);
    return {};
  }

  Result<void> bring_back(const mail::MailboxId& origin, std::span<Candidate* const> candidates) {
    const Homes::Home home = homes_.find(origin);
    Outcome::Mailbox& outcome = outcome_.mailboxes[home.name];
    outcome.is_made_anew = outcome.is_made_anew || !home.id;
    const mail::MailboxRef target{account_.id(), request_.is_dry_run ? origin : TRY(homes_.provide(origin))};

    std::vector<Candidate*> missing;
    std::map<mail::MailboxId, std::set<mail::Uid>> astray;
    for (Candidate* it : candidates) {
      if (!it->is_present) missing.push_back(it);
      if (it->moved_to) astray[it->moved_to->first].insert(it->moved_to->second);
      if (it->is_present && !it->moved_to) ++outcome.still_there;
    }
    const std::size_t most = context_.limits().batch_messages;
    for (std::size_t done = 0; done < missing.size(); done += most)
      TRY(restore(target, std::span(missing).subspan(done, std::min(most, missing.size() - done)), outcome));
    for (const auto& [mailbox, uids] : astray)
      outcome.moved_back += TRY(move_back({account_.id(), mailbox}, uids, target, home.name));
    return {};
  }

  // A COPY out of the recovery area, which keeps its own holder. See MailboxChange.
  //
  //   After        Durable                      A rival undo            Who cleans up
  //   1 announce   the intent                   sees it, and ends it    a cleaner
  //   2 look       the same                     the same                the same
  //   3 hold       and a new holder for each    the same                the same
  //   4 commit     and the messages             finds them in step 2    the same
  //
  // Step 2 ends the other undos and copies, and then meets their mail, so of two that run side by side one
  // sees the other. Like a COPY, it looks after step 3 whether the area still has the messages.
  Result<void> restore(const mail::MailboxRef& target, std::span<Candidate* const> batch,
                       Outcome::Mailbox& outcome) {
    if (request_.is_dry_run) {
      for (const Candidate* it : batch)
        outcome.restored = outcome.restored + mail::Usage{it->message.blob.size, 1};
      return {};
    }
    mail::MailboxChange change(context_, target);
    std::vector<mail::Holding>& holdings = change.intent().holdings;
    for (const Candidate* it : batch)
      holdings.push_back({it->message.blob, context_.ports().random.between(1, mail::further_copy_bit - 1)});
    change.intent().event = {mail::HistoryEvent::Kind::undo, request_.actor};
    TRY(change.announce());
    TRY(end_rivals(change.intent()));
    TRY(candidates_.census().catch_up());
    TRY(add_holders(context_, account_.id(), holdings));
    const std::set<const Candidate*> expired = TRY(find_expired(batch));

    mail::UidSet added;
    mail::Usage usage;
    TRY(change.commit([&](mail::MailboxEdit& edit) -> Result<void> {
      added = {};
      usage = {};
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (batch[i]->is_present || expired.contains(batch[i])) continue;
        mail::Message message = batch[i]->message;
        message.holder = holdings[i].holder;
        message.flags.system &= static_cast<std::uint8_t>(~std::to_underlying(mail::Flag::deleted));
        message.uidl.clear();
        usage = usage + mail::Usage{message.blob.size, 1};
        added.append(TRY(edit.add(std::move(message))));
      }
      return {};
    }));
    candidates_.census().pass_over(target.id, added);
    outcome.restored = outcome.restored + usage;
    outcome.still_there += static_cast<std::uint64_t>(std::ranges::count_if(batch, &Candidate::is_present));
    expired_ += expired.size();
    return {};
  }

  // A COPY or MOVE that has looked at a message before its expunge can still commit. This undo's earlier
  // batches have committed, and are only waiting to be recorded.
  Result<void> end_rivals(const mail::Intent& own) {
    own_.insert(own.id);
    std::set<mail::BlobId> blobs;
    for (const mail::Intent& other : TRY(account_.list<mail::Intent>(mail::account_key::intents))) {
      if (own_.contains(other.id) || other.holdings.empty()) continue;
      if (blobs.empty())
        std::ranges::transform(own.holdings, std::inserter(blobs, blobs.end()),
                               [](const mail::Holding& it) { return it.blob.id; });
      const bool is_undo = other.event && other.event->kind == mail::HistoryEvent::Kind::undo;
      if (!is_undo && std::ranges::none_of(other.holdings, [&](const mail::Holding& it) {
            return blobs.contains(it.blob.id);
          }))
        continue;
      faults::probe<"undo.meets_rival">();
      TRY(resolve_intent(account_, other.id));
    }
    return {};
  }

  Result<std::set<const Candidate*>> find_expired(std::span<Candidate* const> batch) {
    std::set<const Candidate*> expired;
    if (TRY(read_area_header(account_)).drops == candidates_.area().drops) return expired;
    std::set<std::uint64_t> pages;
    for (const Candidate* it : batch) pages.insert(it->page);
    std::set<std::pair<mail::BlobId, mail::Holder>> kept;
    for (const std::uint64_t number : pages) {
      const mail::RemovedPage page = TRY(read_removed_page(account_, number));
      for (const mail::RemovedMail& removed : page.removals) {
        for (const mail::Message& message : removed.messages) kept.insert(message.holding().key());
      }
    }
    for (const Candidate* it : batch) {
      if (!it->is_present && !kept.contains(it->message.holding().key())) expired.insert(it);
    }
    if (!expired.empty()) faults::probe<"undo.mail_expires_meanwhile">();
    return expired;
  }

  Result<std::uint64_t> move_back(const mail::MailboxRef& from, const std::set<mail::Uid>& uids,
                                  const mail::MailboxRef& to, const std::string& name) {
    if (request_.is_dry_run) return uids.size();
    mail::UidSet set;
    for (const mail::Uid uid : uids) set.append(uid);
    const auto without_deleted = [](const mail::Message& it) {
      return mail::FlagScope{static_cast<std::uint8_t>(~std::to_underlying(mail::Flag::deleted))}.of(
          it.flags);
    };
    const std::uint64_t moved =
        TRY(move_messages(context_, from, set, to, without_deleted, nullptr,
                          {.actor = request_.actor, .details = {{"to", name}, {"undo", "yes"}}}))
            .uids.size();
    if (moved < uids.size())
      outcome_.shortfalls.push_back(counted(uids.size() - moved, "message has", "messages have") +
                                    " moved on during the undo; run it again");
    return moved;
  }

  mail::Account& account_;
  mail::Context& context_;
  const Request& request_;
  Outcome outcome_;
  Homes homes_;
  Candidates candidates_;
  std::set<mail::IntentId> own_;
  std::uint64_t expired_ = 0;
};

}  // namespace

Result<Outcome> undo(mail::Account& account, const Request& request) {
  TRY(request.filter.check());
  if (request.reverses_moves && request.makes_copies)
    return fail(Errc::invalid, "an undo either reverses moves or makes copies");
  for (int plans = 0; plans < max_plans; ++plans) {
    Undo attempt(account, request);
    if (TRY(attempt.plan())) return attempt.carry_out();
  }
  return fail(Errc::busy, "the account's mailboxes keep changing");
}

}  // namespace restante::undo
