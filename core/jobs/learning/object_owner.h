#pragma once

#include "core/mail/object_owner.h"

namespace restante::jobs::learning {

// An account's learning jobs, for scrub, sweep and purge. It needs no options, so that jobs are kept and
// purged whether or not a program is configured.
class ObjectOwner final : public mail::ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(mail::Account& account) override;
  Result<void> tidy(mail::Account& account) override;
  Result<void> forget(mail::Account& account) override;
  void salvage(coord::Remains& account) override;
};

}  // namespace restante::jobs::learning
