#include "core/mail/account/domains.h"

#include "core/coord/tallied_read.h"
#include "core/mail/account/directory.h"

namespace restante::mail {
namespace {

struct DomainRecord {
  static constexpr codec::Format format{"domain", 1};
  static auto fields(auto& self) { return std::tie(self.revision, self.account_name); }

  std::uint64_t revision = 0;  // Random; 0 without a record.
  std::string account_name;
};

class DomainKey {
 public:
  DomainKey(Context& context, std::string_view domain)
      : context_(context), key_(in_ascii('@' + std::string(domain))) {}

  Result<DomainRecord> read() {
    shard_ = TRY(Directory(context_).shard_of(key_));
    Result<ObjectView> view =
        coord::read_tallied(context_.store(), {.object = shard_, .keys = {key_}}, directory_shape);
    if (failed_with(view, Errc::not_found)) return missing_shard();
    const KeyValues found = TRY(std::move(view)).keys;
    return found.empty() ? DomainRecord() : codec::decode<DomainRecord>(found.begin()->second);
  }

  Result<NameRecord::State> state_of_account_in(const DomainRecord& record) {
    if (record.account_name.empty()) return NameRecord::State::purged;
    return TRY(Directory(context_).read_entry(record.account_name)).state;
  }

  // After a read. With `only_over`, Errc::busy unless that is still the revision.
  Result<void> write(const std::string& account_name, std::optional<std::uint64_t> only_over) {
    const DomainRecord record{context_.ports().random.between(1, UINT64_MAX - 1), account_name};
    coord::GuardedObject shard(context_.store(), context_.ports().random, shard_, {key_}, directory_shape);
    return shard.update([&](coord::Draft& draft) -> Result<void> {
      if (draft.is_new()) return missing_shard();
      const std::uint64_t revision = TRY(draft.find<DomainRecord>(key_)).value_or(DomainRecord()).revision;
      if (revision != only_over.value_or(revision))
        return fail(Errc::busy, "someone else is changing " + key_);
      draft.put(key_, record);
      return {};
    });
  }

 private:
  std::unexpected<Error> missing_shard() const {
    return fail(Errc::corrupt, shard_.space + '/' + shard_.name + " is missing");
  }

  Context& context_;
  std::string key_;
  ObjectId shard_;
};

// Errc::unavailable if it has only one that is being added, which may never come to be.
Result<std::string> find_account_in(Context& context, std::string_view domain) {
  const std::vector<std::string> spellings = spellings_of('@' + std::string(domain));
  std::string found;
  std::string unfinished;
  const Result<void> walked =
      Directory(context).for_each_entry([&](const std::string& name, const NameRecord& entry) {
        if (entry.state == NameRecord::State::purged ||
            std::ranges::none_of(spellings, [&](const std::string& it) { return name.ends_with(it); }))
          return Result<void>();
        (entry.state == NameRecord::State::creating ? unfinished : found) = name;
        return found.empty() ? Result<void>() : fail(Errc::exists);
      });
  if (!found.empty()) return found;
  TRY(walked);
  if (!unfinished.empty()) return fail(Errc::unavailable, "the account " + unfinished + " is being added");
  return found;
}

}  // namespace

// Nobody gets an answer from a damaged shard, and its repair changes its version.
Result<void> change_shard_versions(Context& context) {
  constexpr std::size_t changed_at_once = 32;
  const std::uint32_t shards = TRY(context.format().load(true)).value().directory_shards;
  const coord::SortedIndex index = directory_index(context.store(), shards);
  return for_each_index(shards, changed_at_once, [&](std::size_t number) {
    coord::GuardedObject shard(context.store(), context.ports().random,
                               index.shard(static_cast<std::uint32_t>(number)), {}, directory_shape);
    return tolerate(Errc::corrupt, shard.update([](coord::Draft& draft) -> Result<void> {
      if (!draft.is_new()) draft.force_write();
      return {};
    }));
  });
}

Result<bool> has_accounts(Context& context, std::string_view domain) {
  DomainKey key(context, domain);
  const DomainRecord record = TRY(key.read());
  if (record.revision != 0 && record.account_name.empty()) return false;
  if (TRY(key.state_of_account_in(record)) == NameRecord::State::active) return true;
  const std::string found = TRY(find_account_in(context, domain));
  (void)key.write(found, record.revision);  // Else the next reader walks too.
  return !found.empty();
}

Result<void> enter_domain_of(Context& context, const std::string& name) {
  if (domain_of(name).empty()) return {};
  DomainKey key(context, domain_of(name));
  const DomainRecord record = TRY(key.read());
  if (TRY(key.state_of_account_in(record)) == NameRecord::State::active) return {};
  TRY(key.write(name, std::nullopt));
  return change_shard_versions(context);
}

}  // namespace restante::mail
