// A Maildir is imported, changes its letters and flags, is imported again with its removals, and backed up.
// Then mail, a folder or the whole account goes, and is restored. The nemesis cuts imports and restore short,
// and rivals, deliveries and scrubs without grace run beside them. Each is simply run again until it
// succeeds. Sometimes the folders of a second Maildir change between two imports.

#include <deque>

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/restore.h"
#include "core/transfer/files/file_source.h"
#include "core/transfer/import.h"
#include "scenarios/checks/audit.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/fakes/changing_folders.h"
#include "scenarios/fakes/source_maildir.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::import_and_restore_workload {
namespace {

using Letter = SourceMaildir::Letter;
using Command = std::function<Result<void>(mail::Context&)>;

constexpr int attempts_under_faults = 6;

class ImportAndRestore : Pinned {
 public:
  ImportAndRestore(sim::World& world, Cluster& cluster)
      : world_(world), random_(world.workload()), cluster_(cluster), has_deliveries_(random_.one_in(3)) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return run_command("set-up", [this](mail::Context& context) -> Result<void> {
      TRY(mail::Directory(context).add("kim", "none"));
      return source_.create(context.ports().disk, random_);
    });
  }

  Result<void> move_in(Nemesis& nemesis) {
    TRY(persist(nemesis, importing({})));
    return judge(!has_deliveries_ && !has_missed_a_file_);
  }

  // The store and the source each give the next UID to a message of their own, and letters leave the source.
  Result<void> diverge() {
    return run_command("diverge", [this](mail::Context& context) -> Result<void> {
      Disk& disk = context.ports().disk;
      for (const auto& [letter, original] : std::map(source_.originals())) {
        // One without a UID has got the very one here that the source is about to give out.
        if (!random_.one_in(original.uid == 0 ? 2 : 4)) continue;
        TRY(source_.remove(disk, letter));
        departed_[letter] = uids_here_.at(letter);
      }
      TRY(deliver(context));
      for (const char* folder : SourceMaildir::folders)
        TRY(source_.add(disk, {folder, source_.first_uid_next(folder)}));
      return {};
    });
  }

  Result<void> catch_up(Nemesis& nemesis) {
    const std::uint64_t imports_before = imports_begun_;
    TRY(persist(nemesis, importing({.expunges = true})));
    TRY(judge(false));
    const bool was_undisturbed = imports_begun_ == imports_before + 1;
    for (const auto& [letter, uid] : departed_) {
      // Only a run that ends between renumbering a letter and noting so loses track of it.
      const bool may_stay = !was_undisturbed && uids_here_.contains(letter) && uids_here_.at(letter) != uid;
      if (!may_stay) gone_.insert(letter);
    }
    return judge(false);
  }

  // Each import in between may be cut short, and the last one has to make up for that.
  Result<void> follow_flags(Nemesis& nemesis) {
    for (int round = 0; round < 4; ++round) {
      if (!world_.takes_step("flags")) continue;
      for (const auto& [letter, original] : source_.originals()) {
        if (!random_.one_in(3)) continue;
        TRY(source_.toggle_seen(cluster_.host_of(0).file_system(), letter));
        world_.note("source", "{} \\Seen on letter {}", original.is_seen ? "sets" : "clears", letter);
      }
      (void)run_command("transfer", importing({}));
    }
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));
    TRY(finish_in_peace(importing({}), 0s));
    return judge(false);
  }

  Result<void> change_folders() {
    ChangingFolders& folders = changing_.emplace(letters_, random_);
    return run_command("change", [&](mail::Context& context) -> Result<void> {
      mail::Account account = TRY(account_in(context));
      TRY(folders.create(context.ports().disk));
      TRY(ChangingFolders::import(account));
      return folders.change_both_sides(account);
    });
  }

  Result<void> follow_folders(Nemesis& nemesis) {
    const auto follow = [](mail::Context& context) -> Result<void> {
      mail::Account account = TRY(account_in(context));
      return ChangingFolders::import(account);
    };
    // A run that is killed while it deletes a mailbox leaves that locked for ten minutes.
    TRY(persist(nemesis, follow, 11min));
    for (int round = 0; round < 2;
         ++round) {  // The second comes after all late writes, and has nothing to do.
      TRY(run_command("judge", [&](mail::Context& context) -> Result<void> {
        mail::Account account = TRY(account_in(context));
        if (round > 0) TRY(ChangingFolders::import(account));
        return changing_->judge(account);
      }));
    }
    return judge(false);
  }

  Result<void> back_up_and_lose_mail() {
    if (random_.one_in(2)) TRY(import_and_discard());
    if (reported_ > source_.letters_written())
      return violation("a letter was reported as copied, and then copied again");
    TRY(run_command("backup", back_up));
    return run_command("mishap", std::bind_front(&ImportAndRestore::lose_mail, this));
  }

  Result<void> recover(Nemesis& nemesis) {
    transfer::RestoreOptions options;
    if (is_purged_) options.accounts = {"kim"};
    TRY(persist(nemesis, [&](mail::Context& context) -> Result<void> {
      transfer::Report report;
      TRY(transfer::restore(context, "/backup", options, report));
      return report.counts.failures == 0 ? Result<void>() : fail(Errc::io);
    }));
    const Command delivering = std::bind_front(&ImportAndRestore::deliver, this);
    Result<void> delivered = run_command("deliver", delivering);
    // A lock that was left behind while a clock was ahead holds once more when that time really comes.
    if (failed_with(delivered, Errc::busy) && sleep_for(21min))
      delivered = run_command("deliver", delivering);
    TRY(delivered);
    TRY(judge(false));
    TRY(run_command("backup", back_up));
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 2; ++round) TRY(run_command("scrub", scrub));
    return run_command("audit", [](mail::Context& context) -> Result<void> {
      return audit_account(context, TRY(account_in(context)).id());
    });
  }

 private:
  static Result<mail::Account> account_in(mail::Context& context) {
    const mail::AccountId id = TRY(mail::Directory(context).find("kim")).account;
    return mail::Account(context, id);
  }

  Result<void> run_command(const std::string& name, const Command& command) {
    return cluster_.run_command(cluster_.host_of(0), name, command);
  }

  // A letter without a UID takes no lock, whose release would sync for the import. It must not forget even so
  // that it has brought the letter.
  Result<void> import_and_discard() {
    Letter discarded = 0;
    TRY(run_command("write", [&](mail::Context& context) -> Result<void> {
      discarded = TRY(source_.add(context.ports().disk, {"INBOX"}));
      return {};
    }));
    TRY(run_command("transfer", importing({})));
    TRY(cluster_.reboot());
    TRY(judge(false));
    TRY(run_command("discard", [&](mail::Context& context) {
      return expunge_from_inbox(context, [&](Letter letter) { return letter == discarded; });
    }));
    gone_.insert(discarded);
    TRY(run_command("transfer", importing({})));
    return judge(false);
  }

  // Ends in peace, with all late writes landed and the intents of dead runs resolved.
  Result<void> persist(Nemesis& nemesis, const Command& transfer, Duration pause = 1min) {
    bool is_done = false;
    ++rounds_;
    in_parallel(4, [&](std::size_t part) {
      const std::string actor =
          fmt::format("{}{}", std::array{"operator", "rival", "scrubber", "mta"}.at(part), rounds_);
      world_.begin_phase(actor + "-part");
      if (part > 0 && (random_.one_in(2) || (part == 3 && !has_deliveries_))) return;
      for (int attempt = 0; attempt < attempts_under_faults && !is_done; ++attempt) {
        if (!world_.takes_step(actor)) continue;
        (void)sleep_for(100us * draw_magnitude(random_, 10));
        if (part < 2) is_done = run_command("transfer", transfer) || is_done;
        if (part == 2 || (part == 0 && random_.one_in(3))) (void)run_command("scrub", scrub);
        if (part == 3) (void)run_command("deliver", std::bind_front(&ImportAndRestore::deliver, this));
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    if (!is_done) TRY(finish_in_peace(transfer, pause));
    TRY(sleep_for(3h));
    TRY(cluster_.reboot());
    return run_command("scrub", scrub);
  }

  // The stalled writes of earlier runs may land meanwhile.
  Result<void> finish_in_peace(const Command& transfer, Duration pause) {
    TRY(sleep_for(pause));
    for (int attempt = 0;; ++attempt) {
      const Result<void> done = run_command("transfer", transfer);
      if (done) return {};
      // One that was killed may have left a purge half done, or a late write may have taken its lease.
      const Result<void> scrubbed = run_command("scrub", scrub);
      TRY(failed_with(scrubbed, Errc::busy) ? sleep_for(1min) : scrubbed);
      if (attempt == 3) return violation("it fails without faults: {}", done.error().message);
    }
  }

  Command importing(const transfer::ImportOptions& options) {
    return std::bind_front(&ImportAndRestore::import, this, options);
  }

  Result<void> import(const transfer::ImportOptions& options, mail::Context& context) {
    ++imports_begun_;
    mail::Account account = TRY(account_in(context));
    transfer::Report report;
    report.on_remark = [&](const auto&) { has_missed_a_file_ = has_missed_a_file_ || report.doubts() > 0; };
    std::uint64_t counted = 0;
    report.on_progress = [&](const auto&) {
      reported_ += report.counts.copied - std::exchange(counted, report.counts.copied);
    };
    const auto source = open_file_source(transfer::Scratch::of(context), SourceMaildir::root, report);
    TRY(import_mail(account, *source, options, report));
    return report.doubts() == 0 ? Result<void>() : fail(Errc::io);
  }

  static Result<void> back_up(mail::Context& context) {
    transfer::Report report;
    TRY(transfer::back_up(context, "/backup", {}, report));
    return report.counts.failures == 0 ? Result<void>() : violation("a backup leaves something out");
  }

  static Result<void> scrub(mail::Context& context) {
    repair::Report report(true, [](const repair::Finding&) {});
    return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                            report);
  }

  Result<void> deliver(mail::Context& context) {
    mail::Account account = TRY(account_in(context));
    const mail::MailboxRef mailbox = TRY(find_mailbox(account, random_.pick(SourceMaildir::folders)));
    const Letter letter = letters_.write();
    mail::Upload upload(context, {&mailbox, 1});
    upload.write(letters_.text(letter));
    TRY(upload.commit({}, {}).front());
    delivered_.insert(letter);
    return {};
  }

  // The mailboxes first move on, so that a restore could give their newest UIDs a second meaning.
  Result<void> lose_mail(mail::Context& context) {
    const std::set<Letter> backed_up = delivered_;
    for (int count = 0; count < 2; ++count) TRY(deliver(context));
    TRY(read_account(context));
    delivered_ = backed_up;
    mail::Account account = TRY(account_in(context));
    if (random_.one_in(3)) return purge_for_good(context);
    if (random_.one_in(2)) {
      const bool renames = random_.one_in(2);
      if (renames) TRY(rename_mailbox(account, "Work", "Old"));
      TRY(delete_mailbox(account, renames ? "Old" : "Work"));
    }
    return expunge_from_inbox(context, [this](Letter) { return random_.one_in(2); });
  }

  Result<void> purge_for_good(mail::Context& context) {
    is_purged_ = true;
    TRY(server::purge(context, "kim"));
    transfer::Report report;
    TRY(transfer::restore(context, "/backup", {}, report));
    if (account_in(context)) return violation("a restore that names no account takes a purge back");
    return {};
  }

  Result<void> expunge_from_inbox(mail::Context& context, const std::function<bool(Letter)>& is_doomed) {
    const mail::MailboxRef inbox = mail::MailboxRef::inbox_of(TRY(account_in(context)).id());
    mail::UidSet doomed;
    for (const auto& [uid, held] : TRY(read_letters(context, inbox, letters_)).messages) {
      if (is_doomed(held.letter)) doomed.append(uid);
    }
    TRY(expunge(context, inbox, doomed, mail::Expunge::all));
    return {};
  }

  // Also notes what each UID means, and that it never means anything else.
  Result<std::map<std::string, HeldLetters>> read_account(mail::Context& context) {
    mail::Account account = TRY(account_in(context));
    std::map<std::string, HeldLetters> all;
    for (const char* name : SourceMaildir::folders) {
      const Result<mail::MailboxRef> mailbox = find_mailbox(account, name);
      if (!mailbox) return violation("{} is missing", name);
      const HeldLetters& held = all[name] = TRY(read_letters(context, *mailbox, letters_));
      for (const auto& [uid, message] : held.messages) {
        const Letter meant =
            meanings_.try_emplace({name, held.header.uid_validity, uid}, message.letter).first->second;
        if (meant != message.letter) return violation("UID {} of {} has got a new meaning", uid, name);
      }
    }
    return all;
  }

  Result<void> judge(bool must_keep_uids) {
    for (const auto& [letter, original] : source_.originals()) {
      if (original.uid != 0) meanings_[{original.folder, SourceMaildir::uid_validity, original.uid}] = letter;
    }
    TRY(run_command("judge", [&](mail::Context& context) -> Result<void> {
      uids_here_.clear();
      for (const auto& [name, held] : TRY(read_account(context)))
        TRY(judge_folder(name, held, must_keep_uids));
      return {};
    }));
    for (const Letter letter : gone_) {
      if (uids_here_.contains(letter)) return violation("letter {} is there, but should have gone", letter);
    }
    std::set<Letter> owed = delivered_;
    for (const auto& [letter, original] : source_.originals()) owed.insert(letter);
    for (const Letter letter : owed) {
      if (!uids_here_.contains(letter) && !gone_.contains(letter))
        return violation("letter {} is missing", letter);
    }
    return {};
  }

  Result<void> judge_folder(const std::string& name, const HeldLetters& held, bool must_keep_uids) {
    if (must_keep_uids && (held.header.uid_validity != SourceMaildir::uid_validity ||
                           held.header.uid_next < source_.first_uid_next(name)))
      return violation("{} has not taken over its UIDVALIDITY and UIDNEXT", name);
    for (const auto& [uid, message] : held.messages) {
      if (!uids_here_.emplace(message.letter, uid).second)
        return violation("letter {} is there twice", message.letter);
      TRY(compare(name, must_keep_uids ? uid : 0, message));
    }
    return {};
  }

  Result<void> compare(const std::string& folder, mail::Uid uid, const HeldLetters::Held& held) const {
    const auto found = source_.originals().find(held.letter);
    if (found == source_.originals().end()) return {};
    const SourceMaildir::Original& original = found->second;
    if (uid != 0 && original.uid != 0 && uid != original.uid)
      return violation("letter {} has lost its UID", held.letter);
    if (folder != original.folder || held.flags.has(mail::Flag::seen) != original.is_seen ||
        held.received.utc != SourceMaildir::arrival_of(held.letter))
      return violation("letter {} has changed its folder, flags or date", held.letter);
    return {};
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  bool has_deliveries_;
  bool has_missed_a_file_ = false;
  bool is_purged_ = false;  // Then the next run finds its UID passed.
  Letters letters_;
  SourceMaildir source_{letters_};
  std::optional<ChangingFolders> changing_;
  std::set<Letter> delivered_;
  std::map<Letter, mail::Uid> uids_here_;  // At the last judgement.
  std::map<Letter, mail::Uid> departed_;   // From the source, with the UIDs that they had here then.
  std::set<Letter> gone_;                  // For good.
  std::uint64_t imports_begun_ = 0;
  int rounds_ = 0;              // Of persist().
  std::uint64_t reported_ = 0;  // As copied, by all imports.
  std::map<std::tuple<std::string, std::uint32_t, mail::Uid>, Letter> meanings_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  // One for each import and for the restore. Each outlives the strikes that it has planned.
  std::deque<Nemesis> nemeses;
  const auto attach = [&](sim::Process& started) {
    nemeses.empty() ? void() : nemeses.back().attach(started);
  };
  return Cluster::with(director, Setup::draw(backend, world.workload()), attach,
                       [&](Cluster& cluster) -> Result<void> {
                         ImportAndRestore scenario(world, cluster);
                         TRY(scenario.set_up());
                         TRY(scenario.move_in(nemeses.emplace_back(world)));
                         if (world.takes_step("flagging") && world.workload().one_in(2))
                           TRY(scenario.follow_flags(nemeses.emplace_back(world)));
                         if (world.takes_step("diverging") && world.workload().one_in(2)) {
                           TRY(scenario.diverge());
                           TRY(scenario.catch_up(nemeses.emplace_back(world)));
                         }
                         if (world.takes_step("refiling") && world.workload().one_in(3)) {
                           TRY(scenario.change_folders());
                           TRY(scenario.follow_folders(nemeses.emplace_back(world)));
                         }
                         world.begin_phase("mishap");
                         TRY(scenario.back_up_and_lose_mail());
                         return scenario.recover(nemeses.emplace_back(world));
                       });
}

}  // namespace restante::scenarios::import_and_restore_workload
