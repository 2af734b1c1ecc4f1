#include "scenarios/scenario.h"

#include <algorithm>
#include <array>

#include "scenarios/harness/script_drawing.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios {
namespace {

constexpr Backend embedded = Backend::embedded;
constexpr Backend rados = Backend::rados;

// A scenario weighs more if its runs are cheap, or if it reaches the deep races of the write protocols.
constexpr std::array scenarios = {
    Scenario{"accounts-embedded", "of rival adds of one name at most one wins, for good", embedded, nullptr,
             accounts_workload::direct, 4},
    Scenario{"accounts-rados", "the same on RADOS", rados, nullptr, accounts_workload::direct, 4},
    Scenario{"admin-embedded", "a mark and a server that lacks it never both get in, and kicks stay",
             embedded, nullptr, administration_workload::direct, 4},
    Scenario{"admin-rados", "the same on RADOS", rados, nullptr, administration_workload::direct, 4},
    Scenario{"backup-embedded", "every snapshot is a state that existed, and no cut or prune harms it",
             embedded, nullptr, backup_workload::direct, 2},
    Scenario{"backup-rados", "the same on RADOS", rados, nullptr, backup_workload::direct, 2},
    Scenario{"chunks-group", "full nodes shed only what their peers really hold, and all get their chunks",
             embedded, nullptr, chunk_group_workload::direct},
    Scenario{"chunks-migration", "the move off LMDB loses no chunk and brings none back", embedded, nullptr,
             chunk_migration_workload::direct, 4},
    Scenario{"contention-embedded",
             "writers of one mailbox lose nothing to the cleaners that keep fencing them", embedded,
             draw_contention},
    Scenario{"contention-rados", "the same on RADOS", rados, draw_contention, nullptr, 12},
    Scenario{"damage-embedded",
             "no damaged or lost record, object or pool costs other mail, and a restore mends it", embedded,
             nullptr, damage_workload::direct},
    Scenario{"damage-rados", "the same on RADOS", rados, nullptr, damage_workload::direct},
    Scenario{"delivery-embedded", "no acknowledged mail or flag is lost, changed or hidden", embedded,
             draw_deliveries},
    Scenario{"delivery-rados", "the same on RADOS", rados, draw_deliveries, nullptr, 2},
    Scenario{"embedded-log", "a recovery brings back all that was settled, in order, or says that it cannot",
             embedded, nullptr, embedded_log_workload::direct, 4},
    Scenario{"embedded-objects", "settled writes survive, and released chunks give their disk back", embedded,
             nullptr, embedded_objects_workload::direct, 4},
    Scenario{"filters-embedded",
             "a 250 covers all that a script asks for, once, and POP3 deletes only at QUIT", embedded,
             nullptr, filters_workload::direct, 2},
    Scenario{"filters-rados", "the same on RADOS", rados, nullptr, filters_workload::direct, 4},
    Scenario{"import-embedded",
             "an import or a restore resumes with no duplicate, and no UID changes meaning", embedded,
             nullptr, import_and_restore_workload::direct, 2},
    Scenario{"import-rados", "the same on RADOS", rados, nullptr, import_and_restore_workload::direct, 4},
    Scenario{"index-directory", "an index holds every acknowledged commit, whole, or a later one", embedded,
             nullptr, index_files_workload::direct, 4},
    Scenario{"index-rados", "the same on RADOS, with rival writers", rados, nullptr,
             index_files_workload::direct, 4},
    Scenario{"jobs-embedded", "every job ends, and removes only what its plan named", embedded, nullptr,
             jobs_workload::direct, 2},
    Scenario{"jobs-rados", "the same on RADOS", rados, nullptr, jobs_workload::direct, 2},
    Scenario{"learning-embedded", "every acknowledged move reaches the program, and a purge leaves no job",
             embedded, nullptr, learning_workload::direct},
    Scenario{"learning-rados", "the same on RADOS", rados, nullptr, learning_workload::direct},
    Scenario{"lone-calls", "a call whose request fails either fails too, or does all that it does in peace",
             rados, nullptr, lone_calls_workload::direct, 8},
    Scenario{"mail-embedded", "every operation fits the model, and repair leaves all exact", embedded,
             draw_everything, nullptr, 3},
    Scenario{"mail-rados", "the same on RADOS", rados, draw_everything, nullptr, 6},
    Scenario{"migration-embedded", "a server on LMDB moves its mail to files by itself, while it serves",
             embedded, nullptr, mail_migration_workload::direct},
    Scenario{"packs-embedded",
             "mail stays readable while it is packed and rewritten, and what is erased goes", embedded,
             nullptr, packs_workload::direct, 3},
    Scenario{"packs-rados", "the same on RADOS", rados, nullptr, packs_workload::direct, 6},
    Scenario{"renames-embedded", "a renamed account always has a name, and keeps its mail and its aliases",
             embedded, nullptr, renames_workload::direct, 2},
    Scenario{"renames-rados", "the same on RADOS", rados, nullptr, renames_workload::direct, 4},
    Scenario{"repair-races", "a write that mends or converts an object undoes no rival's", rados, nullptr,
             repair_races_workload::direct},
    Scenario{"rot-embedded", "damaged bytes are named and never served, and wrong sums are repaired",
             embedded, nullptr, rot_workload::direct, 4},
    Scenario{"rot-rados", "the same on RADOS", rados, nullptr, rot_workload::direct, 4},
    Scenario{"search-embedded", "a search finds what the mail holds, whatever becomes of the index", embedded,
             nullptr, searches_workload::direct},
    Scenario{"search-rados", "the same on RADOS", rados, nullptr, searches_workload::direct, 2},
    Scenario{"settings-embedded",
             "a move brings each right and script that the old site changes, and keeps what is changed here",
             embedded, nullptr, carried_settings_workload::direct, 2},
    Scenario{"settings-rados", "the same on RADOS", rados, nullptr, carried_settings_workload::direct, 6},
    Scenario{"sharing-embedded", "grants, marks, annotations and moves between accounts hold", embedded,
             nullptr, sharing_workload::direct, 2},
    Scenario{"sharing-rados", "the same on RADOS", rados, nullptr, sharing_workload::direct, 2},
    Scenario{"short-embedded", "one operation, with a crash in it and another in its recovery", embedded,
             draw_short, nullptr, 2},
    Scenario{"short-rados", "the same on RADOS", rados, draw_short, nullptr, 4},
    Scenario{"submissions-embedded", "held mail is sent at most once, and never after a cancel or a purge",
             embedded, nullptr, submissions_workload::direct, 2},
    Scenario{"submissions-rados", "the same on RADOS", rados, nullptr, submissions_workload::direct, 2},
    Scenario{"system-pool", "however a move is cut or ended, one place is live, and it has every record",
             rados, nullptr, system_pool_workload::direct, 4},
    Scenario{"undo-embedded",
             "an undo brings each removed letter back once, until it expires and nothing stays", embedded,
             nullptr, undo_workload::direct, 3},
    Scenario{"undo-rados", "the same on RADOS", rados, nullptr, undo_workload::direct, 6},
    Scenario{"upgrade-embedded", "the store of each release is converted under faults, and no record changes",
             embedded, nullptr, upgrade_workload::direct},
    Scenario{"upgrade-rados", "the same on RADOS", rados, nullptr, upgrade_workload::direct},
    Scenario{"upkeep-embedded",
             "each crossing of a quota's level brings one warning, and retention takes only old mail",
             embedded, nullptr, upkeep_workload::direct},
    Scenario{"upkeep-rados", "the same on RADOS", rados, nullptr, upkeep_workload::direct, 2},
    Scenario{"upload-expiry-embedded", "an upload is whole until it expires, and then nothing of it stays",
             embedded, nullptr, upload_expiry_workload::direct, 2},
    Scenario{"upload-expiry-rados", "the same on RADOS", rados, nullptr, upload_expiry_workload::direct, 4},
    Scenario{"uploads-embedded", "MULTIAPPEND stores all or none, and REPLACE leaves exactly one", embedded,
             nullptr, uploads_workload::direct, 2},
    Scenario{"uploads-rados", "the same on RADOS", rados, nullptr, uploads_workload::direct, 2},
    Scenario{"user-sources-embedded", "an outage of the users' database is no wrong password and no bounce",
             embedded, nullptr, user_sources_workload::direct},
    Scenario{"user-sources-rados", "the same on RADOS", rados, nullptr, user_sources_workload::direct, 2},
    Scenario{"workers-embedded", "due work is done, followers wake, and a planned deletion spares new mail",
             embedded, nullptr, workers_workload::direct, 4},
    Scenario{"workers-rados", "the same on RADOS", rados, nullptr, workers_workload::direct, 4},
};

}  // namespace

std::span<const Scenario> all_scenarios() { return scenarios; }

const Scenario* find_scenario(std::string_view name) {
  const auto* const found = std::ranges::find(scenarios, name, &Scenario::name);
  return found == scenarios.end() ? nullptr : found;
}

Result<void> report_violation(sim::World& world, Result<void> result) {
  if (failed_with(result, Errc::corrupt) || failed_with(result, Errc::unsupported) ||
      failed_with(result, Errc::invalid)) {
    world.report(result.error().message);
  }
  return result;
}

std::uint64_t draw_magnitude(Random& random, unsigned bits) {
  return random.between(1, 1ULL << random.between(0, bits));
}

}  // namespace restante::scenarios
