#include "core/mail/account/identity.h"

#include "core/codec/record.h"

namespace restante::mail {
namespace {

constexpr const char* identity_xattr = "identity";

struct Identity {
  static constexpr codec::Format format{"identity of an account", 1};
  static auto fields(auto& self) { return std::tie(self.name); }

  std::string name;
};

}  // namespace

ObjectId identity_object(const AccountId& account) { return {Pool::data, account.hex(), "identity"}; }

Result<void> write_identity(ObjectStore& store, const AccountId& account, const std::string& name) {
  TRY(store.write_one({.object = identity_object(account),
                       .xattrs = {{identity_xattr, codec::encode(Identity{name})}},
                       .durability = Durability::deferred}));
  return {};
}

Result<std::optional<std::string>> read_identity(ObjectStore& store, const AccountId& account) {
  Result<ObjectView> view = store.read_one({.object = identity_object(account), .xattrs = true});
  if (failed_with(view, Errc::not_found)) return std::nullopt;
  return TRY(codec::decode<Identity>(TRY(std::move(view)).xattrs[identity_xattr])).name;
}

}  // namespace restante::mail
