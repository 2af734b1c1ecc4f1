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
  Result<void> check(mail::Account& account) override;
  Result<void> mend(mail::Account& account) override;
  void salvage(coord::Remains& account) override;
  Result<std::vector<KeptMail>> kept_mail(mail::Account& account) override;
  Result<Restored> restore(mail::Account& account, const std::string& record, std::string_view bytes,
                           bool resumes) override;
};

}  // namespace restante::jobs::submissions
