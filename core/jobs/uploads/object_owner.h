#pragma once

#include "core/mail/object_owner.h"

namespace restante::jobs::uploads {

// An account's uploads, for scrub, sweep and purge. A record comes before its chunks and goes after them, so
// the sweep knows a chunk that no record names for a remnant.
class ObjectOwner final : public mail::ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(mail::Account& account) override;
  Result<void> tidy(mail::Account& account) override;
  Result<void> forget(mail::Account& account) override;
  void salvage(coord::Remains& account) override;
};

}  // namespace restante::jobs::uploads
