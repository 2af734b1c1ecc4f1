#include "core/mail/account/directory.h"

#include "core/coord/tallied_read.h"
#include "core/mail/account/account.h"
#include "core/mail/account/account_name.h"
#include "core/mail/account/awaited_names.h"
#include "core/mail/account/domains.h"
#include "core/mail/account/renaming.h"

namespace restante::mail {
namespace {

using NameState = NameRecord::State;

constexpr std::size_t shards_at_once = 32;

std::unexpected<Error> no_such_user() { return fail(Errc::not_found, "there is no such user"); }

Result<NameRecord> entry_of(const std::string& name, std::string_view bytes) {
  Result<NameRecord> entry = codec::decode<NameRecord>(bytes);
  return entry ? std::move(entry) : fail(name, entry.error());
}

}  // namespace

coord::SortedIndex directory_index(ObjectStore& store, std::uint32_t shards) {
  return {store, {.space = "~accounts", .name = "accounts", .stem_end = '@', .shards = shards}};
}

Result<std::optional<coord::SortedIndex>> Directory::index(bool writes) {
  const Result<std::optional<StoreFormat::Marker>> marker = context_.format().load(writes);
  if (failed_with(marker, Errc::not_found)) return fail(Errc::unavailable, marker.error().message);
  if (!TRY(marker)) return std::nullopt;
  return directory_index(context_.store(), marker->value().directory_shards);
}

Result<ObjectId> Directory::shard_of(std::string_view key) {
  const std::optional<coord::SortedIndex> shards = TRY(index(false));
  if (!shards) return no_such_user();
  return shards->shard_of(key);
}

// The names have the same stem. If the first is there and active, the absence of the others is not proven.
Result<ObjectView> Directory::look_up(const std::vector<std::string>& names) {
  const std::optional<coord::SortedIndex> shards = TRY(index(false));
  if (!shards || names.empty()) return {};
  const ObjectId shard = shards->shard_of(names.front());
  const auto has_first = [&](const ObjectView& view) {
    const auto found = view.keys.find(names.front());
    return found != view.keys.end() &&
           codec::decode<NameRecord>(found->second).value_or(NameRecord()).state == NameState::active;
  };
  Result<ObjectView> view =
      coord::read_tallied(context_.store(), {.object = shard, .keys = names}, directory_shape, has_first);
  if (failed_with(view, Errc::not_found))
    return fail(Errc::corrupt, shard.space + '/' + shard.name + " is missing");
  return view;
}

Result<User> Directory::add(std::string_view name, std::string password_hash) {
  return add(name, std::move(password_hash), [](const AccountId&) { return Result<void>(); });
}

//   After       Durable                A reader sees   Who cleans up
//   1 claim     an entry, "creating"   no such user    the next add of this name, which goes on with its id
//   2 objects   domain, INBOX, account no such user    the same
//   3 activate  the entry, "active"    the user        nobody
Result<User> Directory::add(std::string_view name, std::string password_hash,
                            const std::function<Result<void>(const AccountId&)>& prepare,
                            const LoginSettings& login) {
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
  TRY(enter_domain_of(context_, key));
  TRY(Account(context_, entry.account).create(key, entry.last_uid_validity));
  TRY(prepare(entry.account));
  NameRecord active = entry;
  active.state = NameState::active;
  active.password_hash = std::move(password_hash);
  active.login = login;
  return TRY(replace_entry(key, entry, active)).as_user(key);
}

Result<void> Directory::amend(std::string_view name, const std::function<Result<void>(NameRecord&)>& change) {
  const std::string key = TRY(find(name)).name;
  const NameRecord before = TRY(finish_renames(context_, key, TRY(read_entry(key))));
  if (before.state != NameState::active) return no_such_user();
  NameRecord after = before;
  TRY(change(after));
  return without_value(replace_entry(key, before, after));
}

Result<void> Directory::set_password(std::string_view name, const std::string& password_hash) {
  return amend(name, [&](NameRecord& entry) -> Result<void> {
    entry.password_hash = password_hash;
    return {};
  });
}

Result<std::string> Directory::stored_name(std::string_view name) {
  const std::vector<std::string> spellings = spellings_of(TRY(canonical_account_name(name)));
  for (const std::string& spelling : spellings) {
    if (spellings.size() > 1 && TRY(read_entry(spelling)).state != NameState::purged) return spelling;
  }
  return spellings.front();
}

// A rename changes the account's name while both names lead to it. So if that name has stayed the same around
// a look that fails, no rename is to blame.
Result<User> Directory::find_by_account(const AccountId& id) {
  for (std::string name;;) {
    const Result<AccountHeader> header = Account(context_, id).read_header();
    if (failed_with(header, Errc::no_account) || TRY(header).closed || header->name == name)
      return no_such_user();
    name = header->name;
    if (const NameRecord entry = TRY(read_entry(name)); entry.is_active_for(id)) return entry.as_user(name);
  }
}

Result<User> Directory::find(std::string_view name) {
  const Result<std::string> canonical = canonical_account_name(name);
  TRY(tolerate(Errc::invalid, canonical));
  return first_of(canonical ? std::vector{*canonical} : std::vector<std::string>());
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
  std::vector<std::string> spellings;
  for (const std::string& name : names) std::ranges::move(spellings_of(name), std::back_inserter(spellings));
  const ObjectView view = TRY(look_up(spellings));
  const KeyValues& found = view.keys;
  for (const std::string& name : spellings) {
    if (!found.contains(name)) continue;
    const NameRecord entry = TRY(entry_of(name, found.at(name)));
    if (entry.state == NameState::active) return entry.as_user(name, view.version);
    if (is_awaited(entry)) return fail(Errc::unavailable, "a restore has yet to bring back " + name);
  }
  return no_such_user();
}

Result<void> Directory::for_each(const std::function<void(const User&)>& visit) {
  return for_each_entry([&](const std::string& name, const NameRecord& entry) -> Result<void> {
    if (entry.state == NameState::active) visit(entry.as_user(name));
    return {};
  });
}

Result<NameRecord> Directory::read_entry(const std::string& name) {
  const KeyValues found = TRY(look_up({name})).keys;
  return found.empty() ? NameRecord() : entry_of(name, found.at(name));
}

Result<void> Directory::for_each_entry(const EntryVisitor& visit, std::string after) {
  std::optional<coord::SortedIndex> shards = TRY(index(false));
  if (!shards) return {};
  Result<void> whole;
  TRY(shards->for_each(std::move(after),
                       [&](const std::string& name, const std::string& bytes) -> Result<void> {
                         if (name == directory_shape.revision_key || name.starts_with('@')) return {};
                         const Result<NameRecord> entry = entry_of(name, bytes);
                         if (!failed_with(entry, Errc::corrupt)) return visit(name, TRY(entry));
                         whole = std::unexpected(entry.error());
                         return {};
                       }));
  TRY(whole);
  return for_each_index(shards->shards(), shards_at_once, [&](std::size_t number) -> Result<void> {
    const ObjectId shard = shards->shard(static_cast<std::uint32_t>(number));
    const Result<void> inspected = coord::inspect(context_.store(), shard, directory_shape);
    return failed_with(inspected, Errc::not_found)
               ? fail(Errc::corrupt, shard.space + '/' + shard.name + " is missing")
               : inspected;
  });
}

Result<NameRecord> Directory::replace_entry(const std::string& name, const NameRecord& before,
                                            NameRecord after) {
  after.revision = before.revision + 1;
  after.since = context_.now();
  const ObjectId id = TRY(index(true)).value().shard_of(name);
  coord::GuardedObject shard(context_.store(), context_.ports().random, id, {name}, directory_shape);
  TRY(shard.update([&](coord::Draft& draft) -> Result<void> {
    if (draft.is_new()) return fail(Errc::corrupt, id.space + '/' + id.name + " is missing");
    if (TRY(draft.find<NameRecord>(name)).value_or(NameRecord()).revision != before.revision)
      return fail(Errc::busy, "someone else is changing " + name);
    draft.put(name, after);
    return {};
  }));
  TRY(context_.store().sync());
  return after;
}

}  // namespace restante::mail
