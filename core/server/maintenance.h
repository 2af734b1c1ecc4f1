#pragma once

#include "core/embedded/store.h"
#include "core/jobs/work.h"
#include "core/repair/scrub.h"
#include "core/repair/sweep.h"
#include "core/search/options.h"

// The repair tools, with every part plugged in that keeps objects for an account.
namespace restante::server {

struct Maintenance {
  std::optional<std::string> user;  // Only this account.
  bool sweeps = false;
  repair::ScrubOptions scrub;
  repair::SweepOptions sweep;
  search::Options search;
};

// `chunks` is the Context's store if that is an embedded one.
Result<void> maintain(mail::Context& context, embedded::Store* chunks, Maintenance options,
                      repair::Report& report);
Result<void> purge(mail::Context& context, std::string_view user);
// On the store of `context`. It borrows both.
jobs::WithJobContext job_contexts(mail::Context& context, const search::Options& search);

}  // namespace restante::server
