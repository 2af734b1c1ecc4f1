#pragma once

#include "core/mail/account/account.h"

namespace restante::mail {

// A map that a front end derives from an account and can always rebuild, in the objects "ix/NAME/N". Writes
// have no guards and nothing waits for them, so its user checks what it finds. Keys of the same stem, which
// is their part before the first slash, share an object.
class FrontEndIndex {
 public:
  using PageVisitor = std::function<Result<void>(const KeyValues&)>;

  FrontEndIndex(Account& account, std::string name) : account_(account), name_(std::move(name)) {}

  Result<KeyValues> read(const std::string& stem);
  Result<void> write(const Kv::Changes& changes);  // Deferred.
  Result<void> for_each_page(const PageVisitor& visit);
  // By rising key. Unlike read(), it may see a write that comes meanwhile in part.
  Result<void> for_each_page(const std::string& stem, const PageVisitor& visit);
  std::vector<ObjectId> objects() const;

  // Errc::corrupt if it has damaged values. With `erases`, they are gone by then.
  Result<void> check(bool erases);

 private:
  Result<void> scan(const ObjectId& id, const std::string& prefix, const PageVisitor& visit);
  ObjectId object(std::uint32_t number) const;
  ObjectId object_for(std::string_view key) const;

  Account& account_;
  std::string name_;
};

}  // namespace restante::mail
