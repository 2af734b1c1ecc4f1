#pragma once

#include "core/auth/users.h"
#include "core/jobs/work.h"
#include "core/repair/scrub.h"
#include "core/repair/sweep.h"
#include "core/search/options.h"

// The repair tools, with every part plugged in that keeps objects for an account.
namespace restante::server {

struct Config;

struct Maintenance {
  std::optional<std::string> user;  // Only this account.
  bool sweeps = false;
  bool checks_store = true;  // Else only its accounts.
  repair::ScrubOptions scrub;
  repair::SweepOptions sweep;
  search::Options search;
  auth::Options auth;
};

Result<void> maintain(mail::Context& context, Maintenance options, repair::Report& report);

Result<void> with_object_owners(mail::Context& context, const search::Options& search,
                                const std::function<Result<void>(mail::ObjectOwners)>& body);

Result<void> purge(mail::Context& context, std::string_view user);
// On the store of `context`. It borrows both, and each job takes `config` as it is by then. Unless that
// `is_the_sites`, and not just the defaults, a retention job cannot be run with it.
jobs::WithJobContext job_contexts(mail::Context& context, const Config& config, bool is_the_sites);

}  // namespace restante::server
