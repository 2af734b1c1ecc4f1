#pragma once

#include "core/mail/object_owner.h"
#include "core/search/service.h"

namespace restante::search {

class IndexOwner final : public mail::ObjectOwner {
 public:
  IndexOwner(mail::Context& context, const Options& options) : service_(context, options) {}

  Result<std::vector<ObjectId>> objects_of(mail::Account& account) override;
  bool could_own(mail::Account& account, const ObjectId& object) override;
  Result<void> check(mail::Account& account) override;
  Result<void> mend(mail::Account& account) override;
  std::string_view kind_of_damage() const override { return "damaged_index"; }
  Result<void> tidy(mail::Account& account) override;

 private:
  Service service_;
};

}  // namespace restante::search
