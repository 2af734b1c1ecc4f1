#include "core/repair/salvage/directory_salvage.h"

#include "core/coord/listing.h"
#include "core/coord/salvage.h"
#include "core/coord/tallied_read.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/domains.h"
#include "core/mail/account/identity.h"
#include "core/mail/format/upgrade.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/names.h"
#include "core/repair/salvage/account_salvage.h"
#include "io/task_group.h"

namespace restante::repair {
namespace {

constexpr std::size_t inspected_at_once = 32;

// The name may have been another account's, whose mail a restore must not give to this one.
constexpr std::uint32_t unknown_predecessor = 1;

class DirectorySalvage : Pinned {
 public:
  DirectorySalvage(mail::Context& context, std::uint32_t shards, Report& report)
      : context_(context),
        store_(context.store()),
        index_(mail::directory_index(store_, shards)),
        report_(report) {}

  Result<void> run(bool from_nothing) {
    TRY(check_head());
    std::uint32_t missing = 0;
    TRY(for_each_index(index_.shards(), inspected_at_once, [&](std::size_t number) -> Result<void> {
      const ObjectId shard = index_.shard(static_cast<std::uint32_t>(number));
      const Result<void> inspected = coord::inspect(store_, shard, mail::directory_shape);
      if (failed_with(inspected, Errc::corrupt)) damaged_[shard].flaw = inspected.error().message;
      if (failed_with(inspected, Errc::not_found))
        damaged_[shard].flaw = shard.space + '/' + shard.name + " is missing";
      missing += failed_with(inspected, Errc::not_found) ? 1 : 0;
      return tolerate(Errc::not_found, tolerate(Errc::corrupt, inspected));
    }));
    if (damaged_.empty()) return {};
    if (report_.repairs() && (from_nothing || missing < index_.shards())) TRY(find_accounts(Pool::index));
    // What has taken a shard may have taken its accounts too, and a shard without them would bounce their
    // mail.
    if (report_.repairs() && (from_nothing || (missing > 0 && missing < index_.shards())))
      TRY(find_accounts(Pool::data));

    if (missing < index_.shards()) {
      for (const auto& [shard, damage] : damaged_)
        report_.add({"", "damaged_directory", damage.flaw}, [&, id = &shard] { return mend(*id); });
    } else if (from_nothing) {
      report_.add({"", "damaged_directory", "all of it is missing"}, [this]() -> Result<void> {
        for (const auto& [shard, damage] : damaged_) TRY(mend(shard));
        return {};
      });
    } else {
      report_.add({"", "damaged_directory",
                   "all of it is missing; if this is the right index pool, restore, or repair with --sweep"});
    }
    return {};
  }

 private:
  struct Damage {
    std::string flaw;
    std::map<std::string, mail::NameRecord> accounts;  // That belong into the shard.
  };

  Result<void> check_head() {
    const bool is_sound = TRY(coord::find_damaged_keys(store_, mail::directory_head(), false)).empty();
    const Result<ObjectView> head = store_.read_one({.object = mail::directory_head(), .scans = {Scan()}});
    TRY(tolerate(Errc::not_found, tolerate(Errc::corrupt, head)));
    if (is_sound && head && !head->pages.front().entries.empty()) return {};
    report_.add({"", "damaged_record", "the head of the directory"}, [this]() -> Result<void> {
      TRY(coord::find_damaged_keys(store_, mail::directory_head(), true));
      return mail::write_directory_head(store_, index_.shards());
    });
    return {};
  }

  Result<void> find_accounts(Pool pool) {
    return coord::for_each_object(store_, {.pool = pool}, [this](const ObjectId& object) -> Result<void> {
      const auto id = mail::AccountId::from_hex(object.space);
      if (!id || id == mail::public_account) return {};
      const bool stands_for_it = object == mail::account_object(*id) || object == mail::identity_object(*id);
      return stands_for_it ? tolerate(Errc::corrupt, note_account(*id)) : Result<void>();
    });
  }

  Result<void> note_account(const mail::AccountId& id) {
    using State = mail::NameRecord::State;
    const Result<mail::AccountHeader> header = mail::Account(context_, id).read_header();
    TRY(tolerate(Errc::corrupt, tolerate(Errc::no_account, header)));
    const std::string name = header ? header->name : TRY(mail::read_identity(store_, id)).value_or("");
    if (name.empty()) return {};  // It has been purged.
    // Before any shard, so that whoever goes on after a crash needs only the index pool.
    if (mail::Account account(context_, id);
        failed_with(store_.read_one({.object = account_object(id)}), Errc::not_found))
      TRY(salvage_account(account, name, {}));
    const auto damage = damaged_.find(index_.shard_of(name));
    if (damage == damaged_.end()) return {};
    // With a revision that no writer of the lost entry is waiting for.
    damage->second.accounts[name] = {.revision = context_.ports().random.between(1ULL << 32, 1ULL << 40),
                                     .since = context_.now(),
                                     .account = id,
                                     .state = header && header->closed ? State::purging : State::active,
                                     .last_uid_validity = unknown_predecessor};
    return {};
  }

  Result<void> mend(const ObjectId& shard) {
    std::vector<std::string> entered;
    const auto enter = [&](coord::Remains& remains) {
      entered.clear();
      for (const auto& [name, entry] : damaged_.at(shard).accounts) {
        if (remains.values.contains(name)) continue;
        remains.put(name, entry);
        entered.push_back(name);
      }
      return !remains.is_whole();
    };
    TRY(coord::salvage(store_, context_.ports().random, shard, enter, mail::directory_shape));
    for (const std::string& name : entered)
      report_.add({name, "missing_name", "it is entered again, and needs a restore or a new password", true});
    return {};
  }

  mail::Context& context_;
  ObjectStore& store_;
  coord::SortedIndex index_;
  Report& report_;
  std::map<ObjectId, Damage> damaged_;
};

}  // namespace

Result<void> check_directory(mail::Context& context, bool from_nothing, Report& report) {
  const std::optional<mail::StoreFormat::Marker> marker = TRY(context.format().load(false));
  if (!marker) return {};
  TRY(DirectorySalvage(context, marker->directory_shards, report).run(from_nothing));
  return mend_address_table(context, report);
}

Result<void> check_name(mail::Account& account, const mail::AccountHeader& header, Report& report) {
  if (account.id() == mail::public_account) return {};
  mail::Directory directory(account.context());
  const mail::NameRecord entry = TRY(directory.read_entry(header.name));
  if (entry.revision > 0 && entry.account != account.id()) {
    if (const mail::AccountHeader now = TRY(account.read_header()); !now.closed && now.name == header.name)
      report.add(
          {header.name, "unknown_objects", "the account " + account.id().hex() + " has this name too"});
  }
  if (entry.revision > 0) return {};
  report.add({header.name, "missing_name", "it is entered again, and needs a restore or a new password"},
             [&]() -> Result<void> {
               TRY(directory.replace_entry(header.name, entry,
                                           {.account = account.id(),
                                            .state = mail::NameRecord::State::active,
                                            .last_uid_validity = unknown_predecessor}));
               return mail::enter_domain_of(account.context(), header.name);
             });
  return {};
}

}  // namespace restante::repair
