#pragma once

#include "core/auth/users.h"
#include "core/jobs/work.h"
#include "core/repair/scrub.h"
#include "core/repair/sweep.h"
#include "core/search/options.h"

// The repair tools, with every part plugged in that keeps objects for an account.
namespace restante::server {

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
// On the store of `context`. It borrows the first two.
jobs::WithJobContext job_contexts(mail::Context& context, const search::Options& search,
                                  const auth::Options* auth = nullptr);

}  // namespace restante::server
