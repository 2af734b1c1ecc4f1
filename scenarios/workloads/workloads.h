// The scenarios that direct themselves. Each has a namespace of its own, as all compile together.

#pragma once

#include "scenarios/scenario.h"

namespace restante::scenarios {

// clang-format off
namespace accounts_workload { Direct direct; }
namespace administration_workload { Direct direct; }
namespace backup_workload { Direct direct; }
namespace carried_settings_workload { Direct direct; }
namespace chunk_group_workload { Direct direct; }
namespace chunk_migration_workload { Direct direct; }
namespace damage_workload { Direct direct; }
namespace embedded_log_workload { Direct direct; }
namespace embedded_objects_workload { Direct direct; }
namespace filters_workload { Direct direct; }
namespace import_and_restore_workload { Direct direct; }
namespace index_files_workload { Direct direct; }
namespace jobs_workload { Direct direct; }
namespace learning_workload { Direct direct; }
namespace lone_calls_workload { Direct direct; }
namespace mail_migration_workload { Direct direct; }
namespace packs_workload { Direct direct; }
namespace renames_workload { Direct direct; }
namespace repair_races_workload { Direct direct; }
namespace rot_workload { Direct direct; }
namespace searches_workload { Direct direct; }
namespace sharing_workload { Direct direct; }
namespace submissions_workload { Direct direct; }
namespace system_pool_workload { Direct direct; }
namespace undo_workload { Direct direct; }
namespace upgrade_workload { Direct direct; }
namespace upkeep_workload { Direct direct; }
namespace upload_expiry_workload { Direct direct; }
namespace uploads_workload { Direct direct; }
namespace user_sources_workload { Direct direct; }
namespace workers_workload { Direct direct; }
// clang-format on

namespace chunk_migration_workload {
// With one power cut after that many steps. Errc::not_found if it has fewer.
Result<void> direct_with_cut(sim::Process& director, std::uint64_t steps);
}  // namespace chunk_migration_workload

}  // namespace restante::scenarios
