#pragma once

#include "core/server/maintenance.h"
#include "tests/core/mail/inbox.h"

namespace restante::mail {

// The kinds of its findings, with a "+" after those that it has repaired.
inline Result<std::vector<std::string>> scrub(Context& context, bool repairs,
                                              const server::Maintenance& options = {.sweeps = true}) {
  std::vector<std::string> kinds;
  repair::Report report(repairs, [&](const repair::Finding& it) {
    kinds.push_back(std::string(it.kind) + (it.repaired ? "+" : ""));
  });
  TRY(sleep_for(1s));
  TRY(maintain(context, options, report));
  return kinds;
}

inline Result<std::vector<std::string>> scrub(Inbox& inbox, bool repairs,
                                              const server::Maintenance& options = {.sweeps = true}) {
  return scrub(inbox.context, repairs, options);
}

// As a command does, with cold caches.
inline Result<void> afresh(Inbox& inbox, const Inbox::Body& body) {
  return Context::with(inbox.context.ports(), inbox.context.unchecked_store(), inbox.context.limits(),
                       [&](Context& context) {
                         Inbox fresh{inbox.world, context, inbox.ref, Account(context, inbox.ref.account)};
                         return body(fresh);
                       });
}

}  // namespace restante::mail
