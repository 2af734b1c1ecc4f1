#pragma once

#include <set>
#include <vector>

#include "core/auth/options.h"
#include "core/embedded/options.h"
#include "core/jobs/learning/options.h"
#include "core/jobs/options.h"
#include "core/jobs/retention_rule.h"
#include "core/jobs/submissions/options.h"
#include "core/jobs/uploads/options.h"
#include "core/mail/context.h"
#include "core/search/options.h"
#include "core/undo/expiry_worker.h"

namespace restante::scenarios {

inline constexpr auth::HashCost cheap_hash{.memory_kib = 8, .passes = 1};

enum class Backend : std::uint8_t { embedded, rados };

struct Setup {
  // Mostly with tiny limits, so that rare paths are common.
  static Setup draw(Backend backend, Random& random);
  void draw_packing(Random& random);  // By its servers, without indexing.
  static search::Options draw_indexing(Random& random);

  Backend backend = Backend::embedded;
  std::size_t servers = 1;  // On RADOS each has a host. On the embedded store they are loops of one process.
  mail::Limits limits;
  auth::Options auth{.hash_cost = cheap_hash};
  search::Options search{.indexes = false, .packs = false};
  std::set<std::uint32_t> quota_warning_levels;
  std::vector<jobs::RetentionRule> retention;
  jobs::Options jobs{.runs = false};
  jobs::submissions::Options submissions;
  jobs::learning::Options learning;
  jobs::uploads::Options uploads{.removes_expired = false};
  undo::Options undo{.expires = false};
  bool has_pop3_and_sieve = false;
  bool has_admin = false;  // Each process listens at Cluster::admin_socket().
  embedded::Options embedded{.directory = "/mail"};
};

}  // namespace restante::scenarios
