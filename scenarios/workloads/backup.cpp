// Mail arrives, moves, changes its flags and goes, while backups and prunes run and the nemesis strikes. The
// traffic keeps rules that only a state which has really existed obeys, and every snapshot is held to them.

#include "core/transfer/backup/backup.h"

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/flag_change.h"
#include "core/mail/write/removal_pause.h"
#include "core/mail/write/upload.h"
#include "core/transfer/backup/upkeep.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/harness/letters.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::backup_workload {
namespace {

using Letter = std::uint64_t;

constexpr const char* repository_path = "/backup";
constexpr std::uint32_t rounds = 4;
constexpr std::size_t chorus_size = 6;

using Sightings = std::map<Letter, std::vector<mail::Flags>>;  // The flags of each copy in a snapshot.

class BackupUnderTraffic : Pinned {
 public:
  BackupUnderTraffic(sim::World& world, Cluster& cluster)
      : world_(world), random_(world.workload()), cluster_(cluster) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("set-up", [this](mail::Context& context) -> Result<void> {
      mail::Account account(context, TRY(mail::Directory(context).add("kim", "none")).account);
      mailboxes_ = {mail::MailboxRef::inbox_of(account.id())};
      for (const char* name : {"A", "B"}) mailboxes_.push_back(TRY(create_mailbox(account, name)));
      for (std::size_t i = 0; i < chorus_size; ++i) chorus_.push_back(letters_.write());
      TRY(append(context, mailboxes_[0], chorus_));
      mover_ = letters_.write();
      copier_ = letters_.write();
      wanderer_ = letters_.write();
      stations_ = {mailboxes_[1],
                   mail::MailboxRef::inbox_of(TRY(mail::Directory(context).add("ann", "none")).account)};
      return append(context, mailboxes_[1], {mover_, copier_, wanderer_});
    });
  }

  Result<void> run(Nemesis& nemesis) {
    // A backup or a prune passes each of its fault points only once.
    if (random_.one_in(4)) world_.odds().fault_point = 4;
    with_tasks([&](TaskGroup& traffic) {
      for (const auto& actor : {std::pair("singer", &BackupUnderTraffic::sing),
                                {"mover", &BackupUnderTraffic::move},
                                {"wanderer", &BackupUnderTraffic::wander},
                                {"copier", &BackupUnderTraffic::copy_and_expunge},
                                {"twins", &BackupUnderTraffic::come_and_go},
                                {"pauser", &BackupUnderTraffic::pause_removals}}) {
        if (!random_.one_in(4)) traffic.spawn([this, actor] { keep_up(actor.first, actor.second); });
      }
      traffic.spawn([this] { prune_as_a_rival(); });
      for (std::uint32_t round = 0; round < rounds; ++round) {
        if (!world_.takes_step("backup")) continue;
        (void)cluster_.run_anywhere("user", std::bind_front(&BackupUnderTraffic::replace_visitor, this));
        (void)report_violation(world_, back_up());
        (void)report_violation(world_, judge());
        if (random_.one_in(2)) (void)report_violation(world_, prune(random_.between(1, 2)));
      }
      is_over_ = true;
      traffic.join();
      return true;
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(judge());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(cluster_.wait_until_ready());
    TRY(cut_a_rewrite_short());
    TRY(cluster_.reboot());
    TRY(judge());
    TRY(prune(1));
    TRY(cluster_.reboot());
    TRY(judge());
    TRY(check_packs());
    if (random_.one_in(2)) return {};
    const bool is_lost = random_.one_in(2);
    TRY(harm_a_pack(is_lost));
    TRY(back_up(!is_lost));
    TRY(prune(1));
    TRY(judge());
    return check_packs();
  }

 private:
  using Step = Result<void> (BackupUnderTraffic::*)(mail::Context&);

  void keep_up(const char* actor, Step step) {
    world_.begin_phase(fmt::format("{}-pace", actor));
    const Duration pause = 100us * draw_magnitude(random_, 7);
    for (int steps = 0; steps < 24 && !is_over_ && sleep_for(pause);) {
      (void)cluster_.run_anywhere("user", [&](mail::Context& context) -> Result<void> {
        while (steps < 24 && !is_over_) {
          const bool is_taken = world_.takes_step(actor);
          if (is_taken) TRY((this->*step)(context));
          ++steps;
          if (!is_taken) continue;
          TRY(sleep_for(pause));
        }
        return {};
      });
      ++steps;
    }
  }

  Result<void> append(mail::Context& context, const mail::MailboxRef& mailbox,
                      const std::vector<Letter>& letters) {
    mail::Upload upload(context, {&mailbox, 1});
    for (const Letter letter : letters) {
      upload.write(letters_.text(letter));
      if (letter != letters.back()) upload.end_message({}, {});
    }
    TRY(upload.commit({}, {}).front());
    return {};
  }

  // The chorus always has one keyword, since one commit changes it for all.
  Result<void> sing(mail::Context& context) {
    const mail::FlagRequest request{
        .uids = mail::UidSet::between(1, chorus_size),
        .edit = {.mode = mail::FlagEdit::Mode::replace, .flags = {0, {fmt::format("verse{}", ++verse_)}}}};
    TRY(change_flags(context, mailboxes_[0], {&request, 1}));
    return {};
  }

  Result<std::pair<mail::MailboxRef, mail::UidSet>> find(mail::Context& context,
                                                         std::initializer_list<Letter> letters) {
    for (const mail::MailboxRef& mailbox : mailboxes_) {
      mail::UidSet uids;
      for (const auto& [uid, held] : TRY(read_letters(context, mailbox, letters_)).messages) {
        if (std::ranges::count(letters, held.letter) > 0) uids.append(uid);
      }
      if (!uids.empty()) return std::pair(mailbox, uids);
    }
    return fail(Errc::not_found);
  }

  const mail::MailboxRef& other_than(const mail::MailboxRef& mailbox) {
    const auto index = static_cast<std::size_t>(std::ranges::find(mailboxes_, mailbox) - mailboxes_.begin());
    return mailboxes_[(index + random_.between(1, 2)) % mailboxes_.size()];
  }

  // That letter is in exactly one mailbox.
  Result<void> move(mail::Context& context) {
    const auto [mailbox, uids] = TRY(find(context, {mover_}));
    TRY(move_messages(context, mailbox, uids, other_than(mailbox)));
    return {};
  }

  // That letter is in at least one of two accounts.
  Result<void> wander(mail::Context& context) {
    const std::size_t from = random_.below(2);
    for (const auto& [uid, held] : TRY(read_letters(context, stations_.at(from), letters_)).messages) {
      if (held.letter == wanderer_)
        TRY(move_messages(context, stations_.at(from), {uid}, stations_.at(1 - from)));
    }
    return {};
  }

  // As clients without MOVE do it. That letter is in at least one.
  Result<void> copy_and_expunge(mail::Context& context) {
    const auto [mailbox, uids] = TRY(find(context, {copier_}));
    const mail::UidSet first{uids.ranges().front().first};
    if (TRY(copy_messages(context, mailbox, first, other_than(mailbox))).uids.empty()) return {};
    TRY(expunge(context, mailbox, uids, mail::Expunge::all));
    return {};
  }

  // Twins come in one commit and go in one.
  Result<void> come_and_go(mail::Context& context) {
    const Letter twin = letters_.write();
    twins_.push_back(twin);
    TRY(append(context, random_.pick(mailboxes_), {twin, letters_.write()}));
    kept_.insert(twin);
    if (context.limits().batch_messages < 2 || random_.one_in(3)) return {};
    const Letter doomed = random_.pick(twins_);
    kept_.erase(doomed);
    const auto [mailbox, uids] = TRY(find(context, {doomed, doomed + 1}));
    TRY(expunge(context, mailbox, uids, mail::Expunge::all));
    return {};
  }

  // A visitor stays for one backup, and shares a pack with a letter that stays. So prunes have to rewrite.
  Result<void> replace_visitor(mail::Context& context) {
    const Letter last = std::exchange(visitor_, letters_.write());
    TRY(append(context, mailboxes_[2], {visitor_, letters_.write()}));
    const auto [mailbox, uids] = TRY(find(context, {last}));
    return without_value(expunge(context, mailbox, uids, mail::Expunge::all));
  }

  // As a backup does, but for long enough that others get in the way.
  Result<void> pause_removals(mail::Context& context) {
    mail::Account account(context, mailboxes_[0].account);
    std::vector<std::uint64_t> counts;
    const bool has_held = TRY(with_removal_pause(account, [&]() -> Result<void> {
      for (int look = 0; look < 2; ++look) {
        std::uint64_t removals = 0;
        // The wanderer leaves the other one, and a move into another account is not held up.
        for (const mail::MailboxRef& it : {mailboxes_[0], mailboxes_[2]})
          removals += TRY(mail::Mailbox(context, it).read_header()).removals;
        TRY(sleep_for(20ms));
        counts.push_back(removals);
      }
      return {};
    }));
    if (counts.size() < 2) return violation("a removal pause hides that its work has failed");
    if (has_held && counts[0] != counts[1]) return violation("mail is removed during a removal pause");
    return sleep_for(50ms);
  }

  Result<void> on_backup_host(const std::string& name,
                              const std::function<Result<void>(mail::Context&)>& command) {
    return cluster_.run_command(cluster_.host_of(0), name, command);
  }

  Result<void> back_up(bool is_full = false) {
    const std::set<Letter> kept_before = kept_;
    return on_backup_host("backup", [&](mail::Context& context) -> Result<void> {
      transfer::Report report;
      const std::uint64_t number =
          TRY(transfer::back_up(context, repository_path, {.is_full = is_full || random_.one_in(8)}, report));
      std::set<Letter>& owed = acknowledged_[number];
      if (report.counts.failures == 0)
        std::ranges::set_intersection(kept_before, kept_, std::inserter(owed, owed.end()));
      if (!is_over_ && world_.strikes("power_cut", 3))
        world_.after(0s, [this] { cluster_.host_of(0).power_cut(); });
      return {};
    });
  }

  Result<void> prune(std::uint64_t keep) {
    return on_backup_host("prune", [&](mail::Context& context) -> Result<void> {
      Disk& disk = context.ports().disk;
      const std::vector<std::uint64_t> numbers =
          TRY(TRY(transfer::Repository::open(disk, repository_path)).numbers());
      for (std::size_t i = 0; i + keep < numbers.size(); ++i) acknowledged_.erase(numbers[i]);
      TRY(transfer::prune(disk, repository_path, {.keep = keep}));
      return {};
    });
  }

  // In peace, since few prunes get that far among the nemesis' faults.
  Result<void> cut_a_rewrite_short() {
    for (int backups = 0; backups < 2; ++backups) {
      TRY(tolerate(
          Errc::not_found,
          cluster_.run_anywhere("user", std::bind_front(&BackupUnderTraffic::replace_visitor, this))));
      TRY(back_up());
    }
    const auto odds = std::exchange(world_.odds().fault_point, 2);
    (void)report_violation(world_, prune(1));
    world_.odds().fault_point = odds;
    return {};
  }

  // It forgets nothing, but would take the chunks of a backup that is under way.
  void prune_as_a_rival() {
    for (int tries = 0; tries < 3; ++tries) {
      if (!world_.takes_step("rival-prune") || !sleep_for(1ms * draw_magnitude(random_, 9))) continue;
      (void)on_backup_host("rival-prune", [](mail::Context& context) -> Result<void> {
        TRY(transfer::prune(context.ports().disk, repository_path, {}));
        return {};
      });
    }
  }

  Result<void> judge() {
    return on_backup_host("judge", [this](mail::Context& context) -> Result<void> {
      Result<transfer::Repository> repository =
          transfer::Repository::open(context.ports().disk, repository_path);
      TRY(tolerate(Errc::not_found, repository));
      const std::vector<std::uint64_t> numbers =
          repository ? TRY(repository->numbers()) : std::vector<std::uint64_t>();
      for (const auto& [number, owed] : acknowledged_) {
        if (!std::ranges::binary_search(numbers, number)) return violation("snapshot {} is lost", number);
      }
      judged_chunks_.clear();
      for (const std::uint64_t number : numbers) TRY(judge_snapshot(*repository, number));
      return {};
    });
  }

  Result<void> harm_a_pack(bool is_lost) {
    return on_backup_host("rot", [&](mail::Context& context) -> Result<void> {
      Disk& disk = context.ports().disk;
      transfer::PackShelf shelf(disk, repository_path);
      TRY(shelf.look());
      const std::string path = shelf.path_of(random_.pick(shelf.packs()).name);
      if (is_lost) return disk.apply(DiskBatch().remove(path));
      std::string bytes = TRY(disk.read_one({path, 0, 1 << 30}));
      random_.pick(bytes) ^= 1;
      return disk.apply(DiskBatch().remove(path).create(path, bytes));
    });
  }

  // After a prune, they hold each letter of the snapshots once, and nothing else.
  Result<void> check_packs() {
    return on_backup_host("judge", [this](mail::Context& context) -> Result<void> {
      transfer::PackShelf shelf(context.ports().disk, repository_path);
      TRY(shelf.look());
      std::size_t packed = 0;
      shelf.for_each_chunk([&](const auto& /*pack*/, auto /*prefix*/, bool /*has_twin*/) { ++packed; });
      if (packed == judged_chunks_.size()) return {};
      return violation("the packs have {} chunks, and the snapshots {}", packed, judged_chunks_.size());
    });
  }

  Result<void> judge_snapshot(transfer::Repository& repository, std::uint64_t number) {
    const transfer::Snapshot snapshot = TRY(repository.read_snapshot(number));
    if (!snapshot.accounts.contains("kim"))
      return snapshot.failures > 0 ? Result<void>() : violation("snapshot {} lacks the account", number);
    Sightings seen = TRY(read_account(repository, snapshot.accounts.at("kim").image));
    if (seen[mover_].size() != 1)
      return violation("snapshot {} has a moving letter {} times", number, seen[mover_].size());
    if (seen[copier_].empty())
      return violation("snapshot {} has missed a letter between its copy and its expunge", number);
    const bool is_with_ann = snapshot.accounts.contains("ann") &&
                             !TRY(read_account(repository, snapshot.accounts.at("ann").image)).empty();
    if (snapshot.failures == 0 && seen[wanderer_].empty() && !is_with_ann)
      return violation("snapshot {} has missed a letter on its way between two accounts", number);
    for (const Letter letter : chorus_) {
      if (seen[letter].size() != 1 || seen[letter] != seen[chorus_[0]])
        return violation("snapshot {} has half of a flag change", number);
    }
    for (const Letter twin : twins_) {
      if (seen[twin].size() != seen[twin + 1].size())
        return violation("snapshot {} has half of a commit", number);
      if (acknowledged_.contains(number) && acknowledged_.at(number).contains(twin) && seen[twin].empty())
        return violation("snapshot {} lacks letter {}, which is older", number, twin);
    }
    return {};
  }

  Result<Sightings> read_account(transfer::Repository& repository, const transfer::Stored& stored) {
    Sightings seen;
    for (const transfer::MailboxImage& mailbox :
         TRY(repository.read<transfer::AccountImage>(stored)).mailboxes) {
      mail::UidSet uids;
      for (const auto& [number, page] : mailbox.pages) {
        for (const transfer::MessageImage& message :
             TRY(repository.read<transfer::PageImage>(page)).messages) {
          std::string bytes;
          for (chunks::Content& content : repository.read_chunks(message.bytes))
            bytes += TRY(std::move(content));
          seen[TRY(letters_.identify(bytes))].push_back(message.flags);
          uids.append(message.uid);
          judged_chunks_.insert(message.bytes.begin(), message.bytes.end());
        }
      }
      if (uids != mailbox.uids || uids.size() != mailbox.usage.messages || !mailbox.lost.empty())
        return violation("the image of {} does not match its pages", mailbox.name);
    }
    return seen;
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  Letters letters_;
  std::vector<mail::MailboxRef> mailboxes_;
  std::vector<Letter> chorus_;
  std::uint64_t verse_ = 0;
  Letter mover_ = 0;
  Letter copier_ = 0;
  Letter wanderer_ = 0;
  Letter visitor_ = 0;
  std::array<mail::MailboxRef, 2> stations_;  // The wanderer's.
  std::vector<Letter> twins_;                 // The first of each pair.
  std::set<Letter> kept_;  // Those of them that are acknowledged, and that nobody has set out to expunge.
  std::map<std::uint64_t, std::set<Letter>>
      acknowledged_;  // Snapshots that no prune may take, and what they owe.
  std::set<chunks::Address> judged_chunks_;
  bool is_over_ = false;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<BackupUnderTraffic>(backend, director);
}

}  // namespace restante::scenarios::backup_workload
