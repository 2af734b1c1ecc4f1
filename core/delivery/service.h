#pragma once

#include "core/access/naming.h"
#include "core/auth/users.h"
#include "core/delivery/filtering/options.h"
#include "core/jobs/learning/options.h"
#include "core/jobs/submissions/options.h"
#include "core/metrics/meters.h"

namespace restante::delivery {

class FilterCache;
std::shared_ptr<FilterCache> make_filter_cache();

struct Service {
  mail::Context& mail;
  auth::Users& users;
  std::string hostname;
  std::uint64_t max_message_bytes = 0;
  // Null in a command, which tells its caller instead.
  Log* log = nullptr;
  metrics::Meters* meters = nullptr;
  std::uint32_t quota_grace_percent = 0;
  std::shared_ptr<const FilterOptions> filtering =
      std::make_shared<FilterOptions>();  // Replaced by a reload.
  access::Naming naming{.utf8 = true};
  jobs::submissions::Options submissions;
  jobs::learning::Options learning;
  std::shared_ptr<FilterCache> filters = make_filter_cache();
  mutable bool has_seen_account = false;  // In the directory, which never drops an entry.
};

}  // namespace restante::delivery
