// Letters arrive or are discarded, and users expunge and move them and delete their mailboxes. Meanwhile
// rival undos bring them back, one is erased now and then, a scrub with no grace repairs, the recovery area
// expires or gives way, and the nemesis strikes. A last undo must then find each letter exactly once, unless
// the area has said that it gave up what was removed by then. The power fails right after that undo, and
// after a last erase. In the end the workers alone empty the area.
#include "core/undo/undo.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/history/history.h"
#include "core/mail/removed/expiry.h"
#include "core/mail/removed/legal_hold.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/flag_change.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "core/undo/erase.h"
#include "core/undo/expiry_worker.h"
#include "scenarios/checks/audit.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::undo_workload {
namespace {

constexpr std::uint32_t rounds = 5;
constexpr Duration poll = 30min;
constexpr Duration long_time = 24h * 1000;  // More than all the errors of a clock add up to.
constexpr std::array folders = {"Work", "Work/Old"};

struct Fate {
  bool is_stored = false;                 // Acknowledged.
  std::optional<WallTime> first_removal;  // That was asked for, by the first host's clock.
  bool may_be_erased = false;
  bool is_erased = false;
};

mail::Flags flags_of(std::uint64_t letter) { return {.keywords = {fmt::format("letter{}", letter)}}; }
std::string message_id_of(std::uint64_t letter) { return fmt::format("{}@example.net", letter); }
wire::DateTime date_of(std::uint64_t letter) { return wire::DateTime::at(WallTime(24h * letter)); }

// Records of moves do not count.
Result<std::optional<WallTime>> given_up_until(mail::Account& account) {
  std::optional<WallTime> latest;
  for (const auto& [worth, until] : TRY(read_area_header(account)).given_up_until) {
    if (worth != mail::Worth::move) latest = std::max<std::optional<WallTime>>(latest, until);
  }
  return latest;
}

class Undoing : Pinned {
 public:
  Undoing(sim::World& world, Cluster& cluster)
      : world_(world),
        random_(world.workload()),
        cluster_(cluster),
        is_held_(random_.one_in(6)),
        hosts_(cluster.setup().backend == Backend::rados ? cluster.size() : 1) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      id_ = TRY(mail::Directory(context).add("kim", "none")).account;
      mail::Account account(context, id_);
      for (const char* name : folders) {
        TRY(create_mailbox(account, name, {.acl = {{mail::anyone, {1}}}, .uses = {"Archive"}}));
        TRY(set_subscribed(account, name, true));
      }
      // Either way it makes the area, which a full store would not.
      return set_legal_hold(account, is_held_);
    }));
    for (int letters = 0; letters < 6; ++letters)
      TRY(tolerate(Errc::no_space, as_kim("deliver", &Undoing::deliver)));
    return {};
  }

  Result<void> run(Nemesis& nemesis) {
    const std::array<std::pair<const char*, Part>, 10> parts{{{"deliver", &Undoing::deliver_beside_worker},
                                                              {"expunge", &Undoing::remove},
                                                              {"expunge", &Undoing::remove},
                                                              {"move", &Undoing::move},
                                                              {"delete", &Undoing::delete_folder},
                                                              {"undo", &Undoing::undo_some},
                                                              {"undo", &Undoing::undo_some},
                                                              {"erase", &Undoing::erase_one},
                                                              {"scrub", &Undoing::scrub},
                                                              {"usurper", &Undoing::usurp}}};
    in_parallel(parts.size(), [&](std::size_t part) {
      for (std::uint32_t round = 0; round < rounds; ++round) {
        if (!takes_step(world_, "part", part)) continue;
        (void)sleep_for(1ms * draw_magnitude(random_, 8));
        if (!report_violation(world_, as_kim(parts.at(part).first, parts.at(part).second)))
          (void)sleep_for(50ms);
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.

    TRY(as_kim("scrub", &Undoing::scrub));
    TRY(before_power_cut("undo", &Undoing::undo_all));
    TRY(as_kim("judge", &Undoing::judge));
    TRY(before_power_cut("release", &Undoing::release));
    TRY(before_power_cut("erase", &Undoing::erase_first));
    TRY(before_power_cut("export", &Undoing::note_export));
    TRY(as_kim("judge", &Undoing::judge_history));
    TRY(before_power_cut("hold", &Undoing::hold_public_folders));
    TRY(as_kim("judge", &Undoing::check_public_hold));
    for (int round = 0; round < 2; ++round) {
      for (std::size_t host = 0; host < hosts_; ++host) cluster_.host_of(host).step_wall_clock(2 * long_time);
      TRY(sleep_for(poll + 1min));
    }
    TRY(as_kim("judge", &Undoing::check_area_is_empty));
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 2; ++round) TRY(as_kim("scrub", &Undoing::scrub));
    return cluster_.run_anywhere("audit",
                                 [this](mail::Context& context) { return audit_account(context, id_); });
  }

 private:
  using Part = Result<void> (Undoing::*)(mail::Account&);
  using Counts = std::map<std::uint64_t, std::uint32_t>;
  struct Look {
    mail::MailboxEntry entry;
    mail::MailboxRef ref;
    HeldLetters held;
  };

  Result<void> as_kim(const char* name, Part part) {
    return cluster_.run_anywhere(name, [this, part](mail::Context& context) {
      mail::Account account(context, id_);
      return (this->*part)(account);
    });
  }

  // The power fails in the instant of its answer, so nothing else can make its writes durable.
  Result<void> before_power_cut(const char* name, Part part) {
    bool has_answered = false;
    const Result<void> ended =
        cluster_.run_command(cluster_.host_of(0), name, [&](mail::Context& context) -> Result<void> {
          mail::Account account(context, id_);
          TRY((this->*part)(account));
          has_answered = true;
          cluster_.host_of(0).power_cut();
          return {};
        });
    return has_answered ? cluster_.wait_until_ready() : ended;
  }

  Result<Look> look_at(mail::Account& account, const mail::MailboxEntry& entry) {
    Look look{entry, {id_, entry.id}};
    look.held = TRY(read_letters(account.context(), look.ref, letters_));
    for (const auto& [uid, it] : look.held.messages) {
      if (meanings_.try_emplace({entry.name, look.held.header.uid_validity, uid}, it.letter).first->second !=
          it.letter)
        return violation("UID {} of {} has become another letter", uid, entry.name);
      if (!it.flags.has(flags_of(it.letter).keywords.front()) || it.received != date_of(it.letter))
        return violation("letter {} has lost its flags or its date", it.letter);
    }
    return look;
  }

  Result<mail::MailboxEntry> any_mailbox(mail::Account& account) {
    const std::vector<mail::MailboxEntry> entries = TRY(list_mailboxes(account));
    return random_.pick(entries);
  }

  Result<Look> look_at_any(mail::Account& account) { return look_at(account, TRY(any_mailbox(account))); }

  mail::UidSet pick_from(const Look& look) {
    mail::UidSet uids;
    for (const auto& [uid, it] : look.held.messages) {
      if (!random_.one_in(3)) uids.append(uid);
    }
    return uids;
  }

  void doom(Fate& fate) { fate.first_removal = fate.first_removal.value_or(cluster_.host_of(0).wall()); }

  Result<void> deliver(mail::Account& account) {
    const mail::MailboxId target = TRY(any_mailbox(account)).id;
    const mail::MailboxRef mailbox{id_, target};
    const std::uint64_t letter = letters_.write();
    Fate& fate = fates_[letter];
    const mail::HistoryEvent event{.kind = mail::HistoryEvent::Kind::delivery,
                                   .details = {{"letter", std::to_string(letter)}}};
    if (is_deleting_) doom(fate);
    mail::Upload upload(account.context(), {&mailbox, 1});
    upload.write(fmt::format("Message-ID: <{}>\r\n{}", message_id_of(letter), letters_.text(letter)));
    if (random_.one_in(5)) {
      doom(fate);
      TRY(upload.discard(flags_of(letter), date_of(letter), event));
    } else {
      upload.set_event(0, event);
      TRY(upload.commit(flags_of(letter), date_of(letter)).front());
    }
    fate.is_stored = true;
    return {};
  }

  // As in a server, whose worker hears of the writes that are refused: this one, or now and then another.
  Result<void> deliver_beside_worker(mail::Account& account) {
    undo::ExpiryWorker worker(account.context(), cluster_.setup().undo);
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { worker.run(); });
      Result<void> delivered = deliver(account);
      if (random_.one_in(8)) account.context().shortage_listener()();
      (void)sleep_for(30ms);
      return delivered;
    });
  }

  Result<void> remove(mail::Account& account) {
    const Look look = TRY(look_at_any(account));
    const mail::UidSet uids = pick_from(look);
    for (const mail::Uid uid : uids.list()) doom(fates_.at(look.held.messages.at(uid).letter));
    mail::FlagEdit edit;
    edit.flags.add(mail::Flag::deleted);
    const mail::FlagRequest request{uids, edit};
    TRY(change_flags(account.context(), look.ref, {&request, 1}));
    return without_value(expunge(account.context(), look.ref, uids, mail::Expunge::if_deleted));
  }

  Result<void> move(mail::Account& account) {
    const Look look = TRY(look_at_any(account));
    const mail::MailboxId to = TRY(any_mailbox(account)).id;
    return without_value(move_messages(account.context(), look.ref, pick_from(look), {id_, to}));
  }

  // Any letter can be on its way there, and a deletion that got no answer can land at any time.
  Result<void> delete_folder(mail::Account& account) {
    if (random_.one_in(2)) return {};
    is_deleting_ = true;
    for (auto& [letter, fate] : fates_) doom(fate);
    return delete_mailbox(account, random_.pick(folders));
  }

  Result<void> undo_some(mail::Account& account) {
    undo::Request request{.reverses_moves = random_.one_in(3)};
    if (random_.one_in(3)) request.mailbox = random_.pick(folders);
    if (random_.one_in(3)) request.since = account.context().now() - 1ms * draw_magnitude(random_, 9);
    return without_value(undo::undo(account, request));
  }

  Result<void> erase_one(mail::Account& account) {
    const Look look = TRY(look_at_any(account));
    if (look.held.messages.empty() || random_.one_in(2)) return {};
    const auto& [uid, it] = *look.held.messages.begin();
    Fate& fate = fates_.at(it.letter);
    fate.may_be_erased = !is_held_;
    const undo::Erasure erasure{.filter = {.message_id = message_id_of(it.letter)}};
    const Result<undo::Erased> erased = undo::erase(account, erasure, cluster_.setup().search);
    if (is_held_ && erased) return violation("an erase goes through under a legal hold");
    if (TRY(erased).messages > 0) fate.is_erased = true;
    return {};
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Part.
  Result<void> scrub(mail::Account& account) {
    repair::Report report(true, [](const repair::Finding&) {});
    return server::maintain(account.context(),
                            {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}}, report);
  }

  // A worker that polls without a pause, where the time is short.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Part.
  Result<void> usurp(mail::Account& account) {
    mail::Context& context = account.context();
    for (int look = 0; look < 5; ++look) {
      for (const auto& entry : TRY(removed_queue(context).due(WallTime::max(), 8)))
        TRY(expire_removed(context, entry, context.now() - context.limits().undo_time));
      TRY(sleep_for(2ms));
    }
    return {};
  }

  Result<Counts> count_letters(mail::Account& account, const Counts* before = nullptr) {
    Counts counts;
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
      for (const auto& [uid, it] : TRY(look_at(account, entry)).held.messages) {
        if (++counts[it.letter] > 1) return violation("letter {} is there twice", it.letter);
        if (fates_.at(it.letter).is_erased) return violation("letter {} outlasts its erase", it.letter);
        if (before != nullptr && !before->contains(it.letter) && it.flags.has(mail::Flag::deleted))
          return violation("letter {} comes back with \\Deleted", it.letter);
      }
    }
    return counts;
  }

  Result<void> undo_all(mail::Account& account) {
    before_undo_ = TRY(count_letters(account));
    shortfalls_ = TRY(undo::undo(account, {})).shortfalls;
    return {};
  }

  Result<void> judge(mail::Account& account) {
    const Counts after = TRY(count_letters(account, &before_undo_));
    const std::optional<WallTime> given_up = TRY(given_up_until(account));
    const mail::Limits& limits = cluster_.setup().limits;
    const bool may_give_up =
        !is_held_ &&
        (limits.undo_time < long_time || limits.removed_record_bytes < mail::Limits().removed_record_bytes ||
         cluster_.setup().undo.step_bytes > 0);
    if (given_up.has_value() && !may_give_up)
      return violation("the recovery area gives mail up before its time");

    Duration clock_steps{};
    for (std::size_t host = 0; host < hosts_; ++host) clock_steps += cluster_.host_of(host).wall_steps();
    for (const auto& [letter, fate] : fates_) {
      if (!fate.is_stored || fate.may_be_erased || after.contains(letter)) continue;
      if (!fate.first_removal || !given_up.has_value() || *fate.first_removal - clock_steps > *given_up)
        return violation("letter {} is lost", letter);
      if (shortfalls_.empty())
        return violation("an undo says nothing of letter {}, which it cannot bring back", letter);
    }
    if (given_up.has_value()) return {};

    const std::vector<std::string> subscribed = TRY(list_subscriptions(account));
    for (const char* name : folders) {
      const Result<mail::MailboxRef> ref = find_mailbox(account, name);
      if (!ref) return violation("{} does not come back", name);
      const mail::MailboxEntry entry = TRY(account.read_entry(ref->id));
      if (entry.acl.empty() || entry.uses.empty() || std::ranges::count(subscribed, name) == 0)
        return violation("{} has lost its settings", name);
    }
    return {};
  }

  Result<void> erase_first(mail::Account& account) {
    if (TRY(account.read_header()).is_held) return violation("a hold outlasts its release");
    const Counts counts = TRY(count_letters(account));
    if (counts.empty()) return {};
    const std::uint64_t letter = counts.begin()->first;
    const undo::Erasure erasure{.filter = {.message_id = message_id_of(letter)},
                                .actor = {.session = "last"}};
    TRY(undo::erase(account, erasure, cluster_.setup().search));
    fates_.at(letter).may_be_erased = fates_.at(letter).is_erased = true;
    ++owed_events_;
    return {};
  }

  Result<void> note_export(mail::Account& account) {
    TRY(count_letters(account));
    account.context().actor() = {.session = "last"};
    ++owed_events_;
    return note_command(account, "export");
  }

  Result<void> judge_history(mail::Account& account) {
    std::uint32_t last_events = 0;
    std::map<std::string, std::uint32_t> told;
    TRY(visit_history(account, [&](const mail::HistoryEvent& it) {
      ++told[it.detail("letter")];
      if (it.actor.session == "last" && it.kind >= mail::HistoryEvent::Kind::admin) ++last_events;
    }));
    if (last_events != owed_events_) return violation("an answered command is not in the history");
    const bool has_given_up = !TRY(read_area_header(account)).given_up_until.empty();
    for (const auto& [letter, fate] : fates_) {
      const std::uint32_t times = told[std::to_string(letter)];
      // A cleaner tells of a delivery only if it still finds the mail, or the record of its move.
      const bool is_owed = fate.is_stored && !fate.may_be_erased && !has_given_up;
      if (times > (fate.is_erased ? 0 : 1) || (is_owed && times == 0))
        return violation("the history tells {} times of the arrival of letter {}", times, letter);
    }
    return {};
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it is a Part.
  Result<void> release(mail::Account& account) {
    return is_held_ ? set_legal_hold(account, false) : Result<void>();
  }

  // They have no entry in the directory, whose write would make the hold durable.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Part.
  Result<void> hold_public_folders(mail::Account& account) {
    mail::Account folders_owner = TRY(open_public_account(account.context()));
    return set_legal_hold(folders_owner, true);
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Part.
  Result<void> check_public_hold(mail::Account& account) {
    mail::Account folders_owner(account.context(), mail::public_account);
    return TRY(read_area_header(folders_owner)).is_held ? Result<void>()
                                                        : violation("an answered hold is gone");
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a Part.
  Result<void> check_area_is_empty(mail::Account& account) {
    const mail::AreaState area = TRY(read_area(account));
    if (!area.pages.empty() || !area.drops.empty()) return violation("removed mail outlasts its time");
    return TRY(removed_queue(account.context()).due(WallTime::max(), 1)).empty()
               ? Result<void>()
               : violation("a queue entry stays for good");
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  bool is_held_;
  std::size_t hosts_;
  mail::AccountId id_;
  Letters letters_;
  std::map<std::uint64_t, Fate> fates_;
  std::map<std::tuple<std::string, std::uint32_t, mail::Uid>, std::uint64_t> meanings_;
  bool is_deleting_ = false;
  // Of the commands at the end.
  Counts before_undo_;
  std::vector<std::string> shortfalls_;
  std::uint32_t owed_events_ = 0;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  Random& random = world.workload();
  Setup setup = Setup::draw(backend, random);
  mail::Limits& limits = setup.limits;
  limits.poll = poll;  // Idle hours cost little then.
  limits.undo_time = random.one_in(4) ? 1ms * draw_magnitude(random, 9) : long_time;
  limits.history_time = long_time;
  limits.history_bytes = mail::Limits().history_bytes;
  setup.undo = {
      .poll = poll, .step_bytes = random.one_in(2) ? draw_magnitude(random, 12) : 0, .step_pause = 20ms};

  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) -> Result<void> {
    Undoing scenario(world, cluster);
    TRY(scenario.set_up());
    return scenario.run(nemesis.emplace(world));
  });
}

}  // namespace restante::scenarios::undo_workload
