#include "core/mail/directory.h"

#include "core/mail/account.h"
#include "core/mail/account_name.h"
#include "core/mail/mailbox.h"

namespace restante::mail {
namespace {

constexpr std::uint32_t names_per_page = 32'768;

struct Entry {
  enum class State : std::uint8_t { creating, active };

  static constexpr codec::Format format{"directory entry", 1};
  static auto fields(auto& self) { return std::tie(self.account, self.state, self.password_hash); }

  AccountId account;
  State state = State::creating;
  std::string password_hash;
};

}  // namespace

Directory::Directory(Context& context)
    : context_(context),
      index_(context.store(), {.space = "~accounts",
                               .name = "accounts",
                               .stem_end = '@',
                               .shards = context.limits().directory_shards}) {}

//   After       Durable                A reader sees   Who cleans up
//   1 claim     an entry, "creating"   no such user    the next add of this name, which goes on with its id
//   2 objects   and INBOX, account     no such user    the same
//   3 activate  the entry, "active"    the user        nobody
Result<User> Directory::add(std::string_view name, std::string password_hash) {
  const std::string key = TRY(canonical_account_name(name));
  const auto taken = fail(Errc::exists, "the user " + key + " exists already");
  std::string claim = TRY(index_.get({key}))[key];
  if (claim.empty()) {
    claim = codec::encode(Entry{.account = AccountId::draw(context_.ports().random)});
    const Result<void> claimed = index_.replace(key, "", claim);
    if (failed_with(claimed, Errc::conflict)) return fail(Errc::busy, "someone else is adding " + key);
    TRY(claimed);
  }
  const Entry entry = TRY(codec::decode<Entry>(claim));
  if (entry.state != Entry::State::creating) return taken;

  TRY(Mailbox(context_, MailboxRef::inbox_of(entry.account)).create());
  TRY(Account(context_, entry.account).create(key));

  const Result<void> activated =
      index_.replace(key, claim, codec::encode(Entry{entry.account, Entry::State::active, password_hash}));
  if (failed_with(activated, Errc::conflict)) return taken;
  TRY(activated);
  return User{key, entry.account, std::move(password_hash)};
}

Result<User> Directory::find(std::string_view name) {
  const Result<std::string> canonical = canonical_account_name(name);
  TRY(tolerate(Errc::invalid, canonical));
  return first_of(canonical ? std::vector{*canonical} : std::vector<std::string>());
}

Result<User> Directory::find_recipient(std::string_view address) {
  const std::size_t at = std::min(address.rfind('@'), address.size());
  const Result<std::string> local =
      canonical_account_name(address.substr(0, std::min(address.find('+'), at)));
  TRY(tolerate(Errc::invalid, local));
  if (!local || local->contains('@')) return first_of({});
  const Result<std::string> whole = canonical_account_name(*local + std::string(address.substr(at)));
  TRY(tolerate(Errc::invalid, whole));
  return first_of({whole.value_or(*local), *local});
}

Result<User> Directory::first_of(const std::vector<std::string>& names) {
  const KeyValues found = names.empty() ? KeyValues() : TRY(index_.get(names));
  for (const std::string& name : names) {
    if (!found.contains(name)) continue;
    Entry entry = TRY(codec::decode<Entry>(found.at(name)));
    if (entry.state == Entry::State::active) return User{name, entry.account, std::move(entry.password_hash)};
  }
  return fail(Errc::not_found, "there is no such user");
}

Result<void> Directory::for_each(const std::function<void(const User&)>& visit) {
  for (std::string after;;) {
    const Page page = TRY(index_.page(after, names_per_page));
    for (const auto& [name, bytes] : page.entries) {
      Entry entry = TRY(codec::decode<Entry>(bytes));
      if (entry.state == Entry::State::active) visit({name, entry.account, std::move(entry.password_hash)});
    }
    if (!page.more) return {};
    after = page.entries.rbegin()->first;
  }
}

}  // namespace restante::mail
