// One call of the mail library at a time, on an account that is sound, damaged, or as a dead writer has left
// it. The call is then made on twins of that account, and for each twin one of its requests to the store
// fails. It must fail for the time being, or do just what it did in peace. So an error that is ignored shows,
// however seldom chance would hit that request. Other twins lose a head before that request, and must not be
// told that the mailbox does not exist.

#include "scenarios/workloads/lone_calls.h"

#include <fmt/ranges.h>

#include "core/mail/account/directory.h"
#include "core/mail/history/history.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "scenarios/checks/audit.h"
#include "scenarios/checks/log_mirror.h"
#include "scenarios/fakes/failing_store.h"
#include "scenarios/workloads/workloads.h"
#include "sim/observed_store.h"
#include "sim/rados.h"

namespace restante::scenarios::lone_calls_workload {
namespace {

constexpr std::uint64_t max_twins = 12;

bool is_temporary(const Result<void>& result) {
  return failed_with(result, Errc::unavailable) || failed_with(result, Errc::outcome_unknown);
}

// All that its user could tell, and with `with_leftovers` what is left to clean up.
Result<std::string> portray(mail::Account& account, bool with_leftovers, std::set<std::uint64_t>& sizes) {
  const mail::Account::State state = TRY(account.read_state_despite_damage());
  std::multiset<std::string> lines;
  for (const mail::MailboxEntry& entry : state.mailboxes) {
    if (entry.state != mail::MailboxEntry::State::active) {
      if (with_leftovers) lines.insert("a tombstone");
      continue;
    }
    const Result<void> read = [&]() -> Result<void> {
      mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), {account.id(), entry.id}));
      if (view.header().generation != 0) lines.insert(entry.name + " has begun anew");
      for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
        lines.insert(
            fmt::format("{} has {} bytes ({})", entry.name, message.blob.size, message.flags.text()));
        sizes.insert(message.blob.size);
      }
      return {};
    }();
    lines.insert(entry.name + (read ? "" : " is damaged"));
  }
  if (with_leftovers) lines.insert(fmt::format("{} intents", state.intents.size()));
  return fmt::to_string(fmt::join(lines, ", "));
}

Result<std::string> events_after(mail::Account& account, std::uint64_t number) {
  std::multiset<std::string> lines;
  TRY(visit_history(account, [&](const mail::HistoryEvent& it) {
    std::string line = fmt::format("{} {}", it.kind_name(), it.count);
    for (const auto& [name, value] : it.details) line += ' ' + value;
    if (it.number > number) lines.insert(std::move(line));
  }));
  return fmt::to_string(fmt::join(lines, ", "));
}

class LoneCall : Pinned {
 public:
  LoneCall(sim::Process& director, const Situation& situation, const Call& call)
      : director_(director),
        world_(director.world()),
        observed_(director.rados(), world_),
        store_(observed_),
        situation_(situation),
        call_(call) {}

  Result<void> run() {
    world_.note("director", "{}, and the call is: {}", situation_.name, call_.name);
    Twin calm = TRY(play(std::nullopt));
    TRY(check_in_peace(calm));
    std::set<std::uint64_t> doomed;
    while (doomed.size() < std::min(calm.requests, max_twins))
      doomed.insert(world_.workload().below(calm.requests));
    for (const std::uint64_t request : doomed) {
      if (!world_.takes_step("twin")) continue;

      if (situation_.met_by == any_reach && failed_with(TRY(play(request, true)).answer, Errc::not_found))
        return violation("with its head lost before request {}, the mailbox is said not to exist", request);
      const Twin twin = TRY(play(request));
      if (!situation_.is_damage) TRY(check_repairable(twin, calm));
      if (!is_temporary(twin.answer) && twin.portrait != calm.portrait)
        return violation("with request {} turned away, it gives {:?} and not {:?}", request, twin.portrait,
                         calm.portrait);
    }
    return {};
  }

 private:
  struct Twin {
    mail::AccountId account;
    mail::MailboxRef work;
    LogMirror mirror;
    std::uint64_t earlier_events = 0;
    Result<void> answer;
    std::uint64_t requests = 0;
    bool has_told_of_damage = false;
    std::string portrait;
    std::set<std::uint64_t> sizes;  // Of its messages, which tell them apart.
  };

  // Each time with nothing cached.
  Result<void> with_subject(Twin& twin, const std::function<Result<void>(Subject&)>& body) {
    mail::Limits limits{.directory_shards = 1, .fold_at = 1, .max_tail = 3, .linger = 200ms};
    limits.chunk_bytes = 256;
    return mail::Context::with(
        director_.ports(), store_, limits, [&](mail::Context& context) -> Result<void> {
          if (twin.account == mail::AccountId())
            twin.account = TRY(mail::Directory(context).add(fmt::format("twin{}", ++twins_), "hash")).account;
          context.damage_listener() = [&](const auto&) { twin.has_told_of_damage = true; };
          mail::Account account(context, twin.account);
          Subject subject{world_, account, twin.work};
          TRY(body(subject));
          return sleep_for(1min);  // For the work in the background.
        });
  }

  Result<Twin> play(std::optional<std::uint64_t> doomed, bool loses_head = false) {
    Twin twin;
    TRY(with_subject(twin, [&](Subject& it) -> Result<void> {
      twin.work = it.work = TRY(furnish(it.account));
      TRY(sleep_for(1min));
      if (!doomed) TRY(twin.mirror.follow(it.account));
      twin.earlier_events = TRY(it.account.read_header()).events;
      return situation_.bring_about(it);
    }));
    TRY(with_subject(twin, [&](Subject& it) -> Result<void> {
      twin.has_told_of_damage = false;
      const auto lose_head = [&] {
        (void)world_.rados().write({.object = head_object(twin.work), .remove = true});
      };
      store_.fail_request(doomed, loses_head ? std::function<void()>(lose_head) : nullptr);
      twin.answer = call_.make(it);
      twin.requests = store_.requests();
      store_.fail_request(std::nullopt);
      if (loses_head || is_temporary(twin.answer)) return {};
      TRY(sleep_for(1min));
      const bool has_told = twin.has_told_of_damage || failed_with(twin.answer, Errc::corrupt);
      twin.portrait =
          fmt::format("{}: {}", twin.answer ? "done" : name_of(twin.answer.error().code),
                      TRY(portray(it.account, (call_.reach & (cleans | scrubs)) != 0, twin.sizes)));
      twin.has_told_of_damage = has_told;
      return {};
    }));
    return twin;
  }

  Result<void> check_in_peace(Twin& twin) {
    const bool is_sound = situation_.met_by == any_reach;
    if (is_sound ? !twin.answer : is_temporary(twin.answer))
      return violation("it fails in peace: {}", twin.answer.error().message);
    const bool is_met = is_sound || (situation_.met_by & call_.reach) != 0;
    if (situation_.is_damage && is_met && !twin.has_told_of_damage) return violation("it tells of no damage");
    // A scrub also tells of what a dead writer has left.
    if (!situation_.is_damage && twin.has_told_of_damage && (is_sound || call_.reach != scrubs))
      return violation("it tells of false damage");
    if (!is_met || (situation_.is_damage && call_.reach != scrubs)) return {};
    return with_subject(twin, [&](Subject& it) -> Result<void> {
      TRY(twin.mirror.check(it.account));
      if (const std::string events = TRY(events_after(it.account, twin.earlier_events));
          is_sound && events != call_.events)
        return violation("the history tells of {:?} and not of {:?}", events, call_.events);
      return situation_.is_damage ? Result<void>() : audit_account(it.account.context(), twin.account);
    });
  }

  // Whatever its answer was.
  Result<void> check_repairable(Twin twin, const Twin& calm) {
    return with_subject(twin, [&](Subject& it) -> Result<void> {
      TRY(scrub(it));
      TRY(sleep_for(1min));
      twin.sizes.clear();
      TRY(portray(it.account, false, twin.sizes));
      for (const std::uint64_t size : calm.sizes) {
        if (size > 0 && size <= furnished_messages && !twin.sizes.contains(size))
          return violation("it loses a message");
      }
      return audit_account(it.account.context(), twin.account);
    });
  }

  sim::Process& director_;
  sim::World& world_;
  sim::ObservedStore observed_;
  FailingStore store_;
  const Situation& situation_;
  const Call& call_;
  std::uint64_t twins_ = 0;
};

}  // namespace

Result<void> direct(Backend /*backend*/, sim::Process& director) {
  // Seeds that follow each other go through all pairs.
  const std::uint64_t seed = director.world().seed();
  const Situation& situation = all_situations()[seed % all_situations().size()];
  const Call& call = all_calls()[seed / all_situations().size() % all_calls().size()];
  const Result<void> result = LoneCall(director, situation, call).run();
  return result ? result : fail(fmt::format("{}; {}", situation.name, call.name), result.error());
}

}  // namespace restante::scenarios::lone_calls_workload
