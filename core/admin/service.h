#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "core/access/service.h"
#include "core/admin/options.h"
#include "core/jobs/options.h"
#include "core/jobs/submissions/options.h"
#include "core/jobs/uploads/options.h"
#include "core/search/options.h"

namespace restante::admin {

class Monitor;

// What the operations of the admin API work with, in a server or in a command.
struct Service {
  mail::Context& mail;
  access::Service access;
  const Options& options;
  const jobs::Options& jobs;
  const jobs::submissions::Options& submissions;
  const jobs::uploads::Options& uploads;
  const search::Options& search;
  auth::HashCost hash_cost;
  std::function<Result<void>(std::string_view user)> purge;
  Monitor* monitor = nullptr;  // Null in a command.
  // The console's logins that have been logged out of here, by when they would have ended, with their ids.
  std::set<std::pair<WallTime, std::string>> logouts;
};

}  // namespace restante::admin
