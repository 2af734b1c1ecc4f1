#pragma once

#include "core/mail/object_owner.h"

namespace restante::jobs::submissions {

// Copies are named like any blob, so the sweep knows one that the submission list does not name for a
// remnant.
class SubmissionOwner final : public mail::ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(mail::Account& account) override;
  Result<void> tidy(mail::Account& account) override;
  Result<void> forget(mail::Account& account) override;
};

}  // namespace restante::jobs::submissions
