#include "core/mail/account/directory.h"

#include "core/mail/account/account.h"
#include "core/mail/account/account_name.h"

namespace restante::mail {
namespace {

using NameState = NameRecord::State;

std::unexpected<Error> no_such_user() { return fail(Errc::not_found, "there is no such user"); }

}  // namespace

Directory::Directory(Context& context)
    : context_(context),
      index_(context.store(), {.space = "~accounts",
                               .name = "accounts",
                               .stem_end = '@',
                               .shards = context.limits().directory_shards}) {}

Result<User> Directory::add(std::string_view name, std::string password_hash) {
  return add(name, std::move(password_hash), [](const AccountId&) { return Result<void>(); });
}

//   After       Durable                A reader sees   Who cleans up
//   1 claim     an entry, "creating"   no such user    the next add of this name, which goes on with its id
//   2 objects   and INBOX, account     no such user    the same
//   3 activate  the entry, "active"    the user        nobody
Result<User> Directory::add(std::string_view name, std::string password_hash,
                            const std::function<Result<void>(const AccountId&)>& prepare) {
  const std::string key = TRY(canonical_account_name(name));
  NameRecord entry = TRY(read_entry(key));
  if (entry.state == NameState::active) return fail(Errc::exists, "the user " + key + " exists already");
  if (entry.state == NameState::purging) return fail(Errc::busy, key + " is being purged");
  if (entry.state == NameState::purged) {
    const NameRecord claim{.account = AccountId::draw(context_.ports().random),
                           .state = NameState::creating,
                           .last_uid_validity = entry.last_uid_validity};
    entry = TRY(replace_entry(key, entry, claim));
  }
  TRY(Account(context_, entry.account).create(key, entry.last_uid_validity));
  TRY(prepare(entry.account));
  NameRecord active = entry;
  active.state = NameState::active;
  active.password_hash = password_hash;
  TRY(replace_entry(key, entry, active));
  return User{key, entry.account, std::move(password_hash)};
}

Result<void> Directory::set_password(std::string_view name, const std::string& password_hash) {
  const std::string key = TRY(find(name)).name;
  const NameRecord before = TRY(read_entry(key));
  if (before.state != NameState::active) return no_such_user();
  NameRecord after = before;
  after.password_hash = password_hash;
  TRY(replace_entry(key, before, after));
  return {};
}

Result<User> Directory::find(std::string_view name) {
  const Result<std::string> canonical = canonical_account_name(name);
  TRY(tolerate(Errc::invalid, canonical));
  return first_of(canonical ? std::vector{*canonical} : std::vector<std::string>());
}

Result<User> Directory::find_recipient(std::string_view address) {
  return first_of(TRY(names_for_recipient(address)));
}

Result<std::vector<std::string>> Directory::names_for_recipient(std::string_view address) {
  const std::size_t at = std::min(address.rfind('@'), address.size());
  const Result<std::string> local =
      canonical_account_name(address.substr(0, std::min(address.find('+'), at)));
  TRY(tolerate(Errc::invalid, local));
  if (!local || local->contains('@')) return {};
  const Result<std::string> whole = canonical_account_name(*local + std::string(address.substr(at)));
  TRY(tolerate(Errc::invalid, whole));
  return std::vector{whole.value_or(*local), *local};
}

Result<User> Directory::first_of(const std::vector<std::string>& names) {
  const KeyValues found = names.empty() ? KeyValues() : TRY(index_.get(names));
  for (const std::string& name : names) {
    if (!found.contains(name)) continue;
    NameRecord entry = TRY(codec::decode<NameRecord>(found.at(name)));
    if (entry.state == NameState::active) return User{name, entry.account, std::move(entry.password_hash)};
  }
  return no_such_user();
}

Result<void> Directory::for_each(const std::function<void(const User&)>& visit) {
  return for_each_entry([&](const std::string& name, const NameRecord& entry) -> Result<void> {
    if (entry.state == NameState::active) visit({name, entry.account, entry.password_hash});
    return {};
  });
}

Result<NameRecord> Directory::read_entry(const std::string& name) {
  const KeyValues found = TRY(index_.get({name}));
  return found.empty() ? NameRecord() : codec::decode<NameRecord>(found.at(name));
}

Result<void> Directory::for_each_entry(const EntryVisitor& visit, std::string after) {
  return index_.for_each(std::move(after),
                         [&](const std::string& name, const std::string& bytes) -> Result<void> {
                           return visit(name, TRY(codec::decode<NameRecord>(bytes)));
                         });
}

Result<NameRecord> Directory::replace_entry(const std::string& name, const NameRecord& before,
                                            NameRecord after) {
  after.revision = before.revision + 1;
  after.since = context_.now();
  const Result<void> replaced =
      index_.replace(name, before.revision == 0 ? "" : codec::encode(before), codec::encode(after));
  if (failed_with(replaced, Errc::conflict)) return fail(Errc::busy, "someone else is changing " + name);
  TRY(replaced);
  return after;
}

}  // namespace restante::mail
