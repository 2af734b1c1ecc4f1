#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/coord/sorted_index.h"
#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::mail {

struct User {
  std::string name;
  AccountId account;
  std::string password_hash;
};

// Maps names to accounts. Every lookup is one fresh, settled read, so there is no cache to go stale.
// Errc::not_found always means that there is no such user, never that the store could not tell.
class Directory {
 public:
  explicit Directory(Context& context);

  // Durable on success. Errc::exists; Errc::invalid for a bad name.
  Result<User> add(std::string_view name, std::string password_hash);

  Result<User> find(std::string_view name);

  // "local+detail@domain" is for the account "local@domain", or else for "local".
  Result<User> find_recipient(std::string_view address);

  // In the order of their names.
  Result<void> for_each(const std::function<void(const User&)>& visit);

 private:
  Result<User> first_of(const std::vector<std::string>& names);

  Context& context_;
  coord::SortedIndex index_;
};

}  // namespace restante::mail
