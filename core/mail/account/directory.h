#pragma once

#include <functional>
#include <string>

#include "core/coord/sorted_index.h"
#include "core/coord/tally.h"
#include "core/mail/account/login_settings.h"
#include "core/mail/context.h"
#include "core/mail/ids.h"

namespace restante::mail {

struct User {
  std::string name;
  AccountId account;
  std::string password_hash;
  Version shard_version = 0;  // At which the directory said so, if that is known.
  LoginSettings login;
};

// A rename's claim on its new name.
struct Successor {
  static auto fields(auto& self) { return std::tie(self.name, self.revision); }
  std::string name;
  std::uint64_t revision = 0;  // Of that name's entry, while it was free.
};

// A name's entry is never removed and no value of it recurs, so a late write can change nothing.
struct NameRecord {
  enum class State : std::uint8_t { creating, active, purging, purged };

  static constexpr codec::Format format{"directory entry", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.revision, self.since, self.account, self.state, self.password_hash,
                                   self.last_uid_validity),
                          codec::since<2>(self.login, self.successor, self.former_name));
  }
  bool is_being_renamed() const { return state == State::active && successor; }
  bool is_active_for(const AccountId& id) const { return state == State::active && account == id; }
  User as_user(const std::string& name, Version shard_version = 0) const {
    return {name, account, password_hash, shard_version, login};
  }

  std::uint64_t revision = 0;  // 0 for a name that has never had an entry.
  WallTime since;              // Of this revision.
  AccountId account;
  State state = State::purged;
  std::string password_hash;            // Empty once damage has taken it, and then no password is right.
  std::uint32_t last_uid_validity = 0;  // Of earlier accounts of this name, which clients may remember.
  LoginSettings login;
  // See renaming.h. The first stays in the entry that a rename has freed.
  std::optional<Successor> successor;
  std::string former_name;
};

// A shard is a GuardedObject. No name has a space, and the keys that begin with '@' are those of domains.h.
inline constexpr coord::Shape directory_shape{.revision_key = " rev", .bucket_bytes = 1};
coord::SortedIndex directory_index(ObjectStore& store, std::uint32_t shards);

// Maps names to accounts. Every lookup is one fresh, settled read, so there is no cache to go stale.
// Errc::not_found always means that there is no such user, never that the store could not tell.
class Directory {
 public:
  using EntryVisitor = std::function<Result<void>(const std::string& name, const NameRecord&)>;

  explicit Directory(Context& context) : context_(context) {}

  // Durable on success. Errc::exists; Errc::invalid for a bad name; Errc::busy while the name is being
  // purged. `prepare` has the account before anyone can find it, and may be called again for it.
  Result<User> add(std::string_view name, std::string password_hash);
  Result<User> add(std::string_view name, std::string password_hash,
                   const std::function<Result<void>(const AccountId&)>& prepare,
                   const LoginSettings& login = {});
  // Both are durable on success. Errc::busy if someone else changes the entry at the same time.
  Result<void> amend(std::string_view name, const std::function<Result<void>(NameRecord&)>& change);
  Result<void> set_password(std::string_view name, const std::string& password_hash);
  Result<User> find(std::string_view name);  // By either spelling of its domain, as the next two.
  // "local+detail@domain" may be for the account "local@domain", or else for "local".
  static Result<std::vector<std::string>> names_for_recipient(std::string_view address);  // In that order.
  Result<User> first_of(const std::vector<std::string>& names);  // Of those, in one read.

  // In the order of their names. If the directory is damaged, it visits what is left and is then
  // Errc::corrupt.
  Result<void> for_each(const std::function<void(const User&)>& visit);

  // Canonical, and in the spelling that the directory has if it has the name.
  Result<std::string> stored_name(std::string_view name);
  // Under whatever name it has by now. Errc::not_found once its purge has begun.
  Result<User> find_by_account(const AccountId& id);

  Result<ObjectId> shard_of(std::string_view key);  // Errc::not_found in a new store.

  // For repair, by canonical name and in every state.
  Result<NameRecord> read_entry(const std::string& name);
  Result<void> for_each_entry(const EntryVisitor& visit, std::string after = "");
  // Returns what it has stored. Errc::busy unless the entry is still `before`.
  Result<NameRecord> replace_entry(const std::string& name, const NameRecord& before, NameRecord after);

 private:
  Result<std::optional<coord::SortedIndex>> index(bool writes);  // None in a new store.
  Result<ObjectView> look_up(const std::vector<std::string>& names);

  Context& context_;
};

}  // namespace restante::mail
