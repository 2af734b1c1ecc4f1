#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/mail/object_owner.h"

namespace restante::undo {

// Has a backup keep the recovery area of an account that is on legal hold, and a restore bring it back there.
class HeldMailOwner final : public mail::ObjectOwner {
 public:
  Result<std::vector<ObjectId>> objects_of(mail::Account& /*account*/) override { return {}; }
  Result<void> tidy(mail::Account& /*account*/) override { return {}; }

  Result<std::vector<KeptMail>> kept_mail(mail::Account& account) override;
  Result<Restored> restore(mail::Account& account, const std::string& record, std::string_view bytes,
                           bool resumes) override;
};

}  // namespace restante::undo
