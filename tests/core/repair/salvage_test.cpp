// Damaged and lost records, and what a repair makes of them without a backup.

#include "core/access/catalog.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/mail/sharing/sharing.h"
#include "core/mail/write/flag_change.h"
#include "core/repair/salvage/blob_listing.h"
#include "core/repair/salvage/directory_salvage.h"
#include "core/repair/salvage/structure.h"
#include "sim/observed_store.h"
#include "tests/core/repair/harms.h"
#include "tests/core/repair/scrubbing.h"

namespace restante::mail {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::SizeIs;

constexpr Limits tiny{.shard_uids = 4, .directory_shards = 2, .fold_at = 4};

struct Served {
  bool operator==(const Served&) const = default;
  std::string bytes;
  Flags flags;
};

// By the mailbox's name, its UIDVALIDITY and the UID.
using Contents = std::map<std::tuple<std::string, std::uint32_t, Uid>, Served>;

Result<Contents> read_contents(Inbox& inbox) {
  Contents contents;
  if (TRY(Directory(inbox.context).find("kim")).account != inbox.ref.account) return contents;
  for (const MailboxEntry& entry : TRY(list_mailboxes(inbox.account))) {
    const MailboxRef ref = TRY(find_mailbox(inbox.account, entry.name));
    const std::uint32_t uid_validity = TRY(Mailbox(inbox.context, ref).read_header()).uid_validity;
    for (const Message& message : TRY(inbox.messages_of(ref)))
      contents[{entry.name, uid_validity, message.uid}] = {TRY(inbox.read(message.blob)), message.flags};
  }
  return contents;
}

// With shards and a tail, copies, a gap, and flags that are newer than the shard's.
Result<void> furnish(Inbox& inbox) {
  for (int i = 1; i <= 10; ++i) TRY(inbox.deliver(fmt::format("mail {}", i)));
  const MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
  TRY(copy_messages(inbox.context, inbox.ref, {1, 2}, work));
  TRY(move_messages(inbox.context, inbox.ref, {3}, work));
  const FlagRequest seen{{5}, {.flags = {std::to_underlying(Flag::seen)}}};
  TRY(change_flags(inbox.context, inbox.ref, {&seen, 1}));
  return sleep_for(1s);
}

// Long enough for a sweep to take whatever it holds to be garbage.
Result<void> repair_for_hours(Inbox& inbox) {
  for (int round = 0; round < 3; ++round) {
    TRY(scrub(inbox, true));
    TRY(sleep_for(2h));
  }
  // The runbook's step for a lost password.
  if (TRY(Directory(inbox.context).find("kim")).password_hash.empty())
    TRY(Directory(inbox.context).set_password("kim", "hash"));
  EXPECT_THAT(TRY(scrub(inbox, false)), IsEmpty());
  return {};
}

Result<void> check_harm_is_no_loss(Inbox& inbox, const Contents& before) {
  const Result<Contents> served = read_contents(inbox);
  EXPECT_TRUE(served.value_or(before) == before);
  TRY(tolerate(Errc::corrupt, served));
  // Whatever is left of the holders, the copies outlive their originals.
  TRY(tolerate(Errc::corrupt, expunge(inbox.context, inbox.ref, {1, 2}, Expunge::all)));
  TRY(repair_for_hours(inbox));
  TRY(inbox.deliver("new"));

  std::set<std::string> texts;
  for (const auto& [place, message] : TRY(read_contents(inbox))) {
    texts.insert(message.bytes);
    EXPECT_FALSE(message.flags.has(Flag::deleted));
    EXPECT_EQ(message.bytes, before.contains(place) ? before.at(place).bytes : message.bytes);
  }
  EXPECT_THAT(texts, SizeIs(11));
  return {};
}

using Harm = std::function<Result<void>(sim::RadosCluster&)>;

Result<std::vector<std::pair<std::string, Harm>>> list_harms(sim::RadosCluster& rados, Random& random) {
  std::vector<std::pair<std::string, Harm>> harms;
  for (const ObjectId& object : rados.list({.pool = Pool::index}).objects) {
    harms.emplace_back("drop " + object.name, [=](auto& it) { return harm::drop(it, object); });
    for (const auto& entry : TRY(harm::stored_in(rados, object))) {
      const std::string place = object.name + ' ' + entry.first;
      const std::size_t bit = random.below(8 * entry.second.size());
      harms.emplace_back("drop " + place, [=](auto& it) { return harm::drop(it, object, entry.first); });
      harms.emplace_back("flip " + place, [=](auto& it) { return harm::flip(it, object, entry.first, bit); });
    }
  }
  return harms;
}

TEST(Damage, ToAnyKeyOrObjectOfTheIndexPoolServesNothingWrongAndLosesNoMail) {
  std::size_t count = 1;
  for (std::size_t i = 0; i < count && !HasFailure(); ++i) {
    Inbox::with(tiny, [&](Inbox& inbox) -> Result<void> {
      TRY(furnish(inbox));
      const Contents before = TRY(read_contents(inbox));
      const auto harms = TRY(list_harms(inbox.world.rados(), inbox.context.ports().random));
      count = harms.size();
      SCOPED_TRACE(harms[i].first);
      TRY(harms[i].second(inbox.world.rados()));
      EXPECT_OK(afresh(inbox, [&](Inbox& fresh) { return check_harm_is_no_loss(fresh, before); }));
      return {};
    });
  }
  EXPECT_GT(count, 80U);
}

// `strike` harms a furnished account. A dry run then finds `kind`, and a repair mends it.
void after_repair_of(const std::string& kind, const Inbox::Body& strike, const Inbox::Body& check) {
  Inbox::with(tiny, [&](Inbox& inbox) -> Result<void> {
    TRY(furnish(inbox));
    TRY(strike(inbox));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      EXPECT_THAT(TRY(scrub(fresh, false)), Contains(kind));
      EXPECT_THAT(TRY(scrub(fresh, true)), Contains(kind + '+'));
      TRY(repair_for_hours(fresh));
      return check(fresh);
    });
  });
}

TEST(Damage, ToAHeadsHeaderKeepsItsMailInPlaceUnderANewUidValidity) {
  std::uint32_t old = 0;
  after_repair_of(
      "damaged_mailbox",
      [&](Inbox& inbox) {
        old = Mailbox(inbox.context, inbox.ref).read_header()->uid_validity;
        return harm::flip(inbox.world.rados(), head_object(inbox.ref), mailbox_key::header, 7 * 8 + 2);
      },
      [&](Inbox& inbox) -> Result<void> {
        EXPECT_THAT(TRY(inbox.messages()), SizeIs(9));
        EXPECT_GT(TRY(Mailbox(inbox.context, inbox.ref).read_header()).uid_validity, old);
        return {};
      });
}

TEST(Damage, ToAMessagesRecordSparesItsNeighboursAndFilesItInRecovered) {
  after_repair_of(
      "damaged_mailbox",
      [](Inbox& inbox) -> Result<void> {
        TRY(harm::flip(inbox.world.rados(), shard_object(inbox.ref, 1), mailbox_key::message(6), 20));
        MailboxView view = TRY(MailboxView::open(inbox.context, inbox.ref));
        EXPECT_FAILS(Errc::corrupt, view.read({6}));
        EXPECT_THAT(TRY(view.read({7})), SizeIs(1));
        return without_value(inbox.deliver("new"));
      },
      [](Inbox& inbox) -> Result<void> {
        EXPECT_THAT(TRY(inbox.messages()), SizeIs(9));
        const std::vector<Message> filed =
            TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "Recovered"))));
        EXPECT_THAT(filed, SizeIs(1));
        EXPECT_EQ(inbox.read(filed.at(0).blob), "mail 6");
        return {};
      });
}

TEST(Damage, ToAFoldersEntryOrItsNameKeepsTheFolder) {
  for (const bool is_name : {false, true}) {
    MailboxRef work;
    after_repair_of(
        "damaged_account",
        [&](Inbox& inbox) -> Result<void> {
          work = TRY(find_mailbox(inbox.account, "Work"));
          return harm::drop(inbox.world.rados(), account_object(work.account),
                            is_name ? account_key::of_name("Work") : account_key::of(work.id));
        },
        [&](Inbox& inbox) -> Result<void> {
          EXPECT_EQ(find_mailbox(inbox.account, "Work"), work);
          EXPECT_THAT(TRY(inbox.messages_of(work)), SizeIs(3));
          return {};
        });
  }
}

TEST(Damage, ThatLeavesOnlyAFoldersHeadGivesItANewName) {
  MailboxRef work;
  after_repair_of(
      "damaged_account",
      [&](Inbox& inbox) -> Result<void> {
        work = TRY(find_mailbox(inbox.account, "Work"));
        TRY(harm::drop(inbox.world.rados(), account_object(work.account), account_key::of(work.id)));
        return harm::drop(inbox.world.rados(), account_object(work.account), account_key::of_name("Work"));
      },
      [&](Inbox& inbox) -> Result<void> {
        EXPECT_EQ(find_mailbox(inbox.account, "Recovered/" + work.id.hex()), work);
        EXPECT_THAT(TRY(inbox.messages_of(work)), SizeIs(3));
        return {};
      });
}

TEST(Damage, ThatPutsAHeadBackIsNoticedAndNeitherLosesNorRevivesMail) {
  after_repair_of(
      "damaged_mailbox",
      [](Inbox& inbox) -> Result<void> {
        TRY(inbox.deliver("in the tail"));
        const KeyValues older = TRY(harm::stored_in(inbox.world.rados(), head_object(inbox.ref)));
        TRY(inbox.deliver("newer"));
        TRY(move_messages(inbox.context, inbox.ref, {11}, TRY(find_mailbox(inbox.account, "Work"))));
        TRY(sleep_for(1s));
        return harm::put_back(inbox.world.rados(), head_object(inbox.ref), older);
      },
      [](Inbox& inbox) -> Result<void> {
        EXPECT_EQ(TRY(inbox.account.read_header()).used.messages, 14U);
        return {};
      });
}

TEST(Damage, ThatPutsAnAccountBackCostsNoMailOfANewerFolder) {
  Inbox::with(tiny, [](Inbox& inbox) -> Result<void> {
    TRY(inbox.deliver("mail"));
    const ObjectId account = account_object(inbox.ref.account);
    const KeyValues older = TRY(harm::stored_in(inbox.world.rados(), account));
    const MailboxRef newer = TRY(create_mailbox(inbox.account, "Newer"));
    TRY(move_messages(inbox.context, inbox.ref, {1}, newer));
    TRY(sleep_for(1s));
    TRY(harm::put_back(inbox.world.rados(), account, older));
    return afresh(inbox, [&](Inbox& fresh) -> Result<void> {
      EXPECT_THAT(TRY(scrub(fresh, true, {})), Contains("damaged_account+"));
      TRY(repair_for_hours(fresh));
      EXPECT_EQ(fresh.read(TRY(fresh.messages_of(newer)).at(0).blob), "mail");
      return {};
    });
  });
}

TEST(Damage, FilesNoMailInASharedMailbox) {
  after_repair_of(
      "damaged_mailbox",
      [](Inbox& inbox) -> Result<void> {
        TRY(set_rights(inbox.account, TRY(create_mailbox(inbox.account, "Recovered")).id, anyone,
                       Rights::all()));
        return harm::drop(inbox.world.rados(), shard_object(inbox.ref, 1), mailbox_key::message(6));
      },
      [](Inbox& inbox) -> Result<void> {
        EXPECT_THAT(TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "Recovered")))), IsEmpty());
        EXPECT_THAT(TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "Recovered 2")))), SizeIs(1));
        return {};
      });
}

TEST(Damage, ToAUsersEntryOrItsShardIsNeverNoSuchUser) {
  for (const bool drops_shard : {false, true}) {
    after_repair_of(
        "damaged_directory",
        [&](Inbox& inbox) -> Result<void> {
          sim::RadosCluster& rados = inbox.world.rados();
          const ObjectId shard =
              directory_index(inbox.context.store(), tiny.directory_shards).shard_of("kim");
          TRY(drops_shard ? harm::drop(rados, shard) : harm::flip(rados, shard, "kim", 8 * 28));
          EXPECT_FAILS(Errc::corrupt, Directory(inbox.context).find("kim"));
          return {};
        },
        [](Inbox& inbox) -> Result<void> {
          EXPECT_THAT(TRY(read_contents(inbox)), SizeIs(12));
          EXPECT_FAILS(Errc::not_found, Directory(inbox.context).find("lee"));
          return {};
        });
  }
}

TEST(Damage, ThatTakesAShardWithItsAccountIsNeverNoSuchUser) {
  Inbox::with(tiny, [](Inbox& inbox) -> Result<void> {
    sim::RadosCluster& rados = inbox.world.rados();
    TRY(harm::drop(rados, directory_index(inbox.context.store(), tiny.directory_shards).shard_of("kim")));
    TRY(harm::drop(rados, account_object(inbox.ref.account)));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      repair::Report report(true, [](const repair::Finding&) {});
      TRY(repair::check_directory(fresh.context, false, report));
      EXPECT_EQ(TRY(Directory(fresh.context).find("kim")).account, fresh.ref.account);
      return {};
    });
  });
}

Result<void> drop_index_pool(Inbox& inbox) {
  for (const ObjectId& object : inbox.world.rados().list({.pool = Pool::index}).objects)
    TRY(harm::drop(inbox.world.rados(), object));
  return {};
}

TEST(Damage, ThatTakesTheIndexPoolLeavesAllMailToBeFiled) {
  after_repair_of("damaged_directory", drop_index_pool, [](Inbox& inbox) -> Result<void> {
    EXPECT_THAT(TRY(inbox.messages_of(TRY(find_mailbox(inbox.account, "Recovered")))), SizeIs(10));
    return {};
  });
}

TEST(Damage, ThatTakesAPasswordIsFoundUntilOneIsSet) {
  Inbox::with(tiny, [](Inbox& inbox) -> Result<void> {
    TRY(drop_index_pool(inbox));
    return afresh(inbox, [](Inbox& fresh) -> Result<void> {
      TRY(scrub(fresh, true));
      EXPECT_THAT(TRY(scrub(fresh, true)), testing::ElementsAre("lost_password"));
      TRY(Directory(fresh.context).set_password("kim", "hash"));
      EXPECT_THAT(TRY(scrub(fresh, false)), IsEmpty());
      return {};
    });
  });
}

TEST(BlobListings, AreSharedByAsManyAccountsAsFit) {
  Inbox::with(tiny, [](Inbox& inbox) -> Result<void> {
    std::vector<User> users;
    for (int i = 1; i <= 4; ++i) {
      const User& user = users.emplace_back(TRY(Directory(inbox.context).add(std::to_string(i), "hash")));
      for (int blob = 0; blob < i; ++blob) {
        const Blob ref{.id = BlobId::draw(inbox.context.ports().random)};
        TRY(inbox.context.store().write_one({.object = chunk_object(user.account, ref, 0), .data = "x"}));
      }
    }
    sim::ObservedStore observed(inbox.context.unchecked_store(), inbox.world);
    std::vector<std::uint64_t> operations;
    for (const std::size_t max_blobs : {10, 7, 1}) {
      std::map<std::string, std::size_t> sizes;
      const std::uint64_t before = inbox.world.tally().object_operations;
      const auto note = [&](const User& user, const Result<repair::BlobListing>& listing) -> Result<void> {
        sizes[user.name] += listing.value().blobs.size();
        return {};
      };
      TRY(Context::with(inbox.context.ports(), observed, tiny, [&](Context& context) {
        return repair::for_each_blob_listing(context, users, note, max_blobs);
      }));
      EXPECT_EQ(sizes, (std::map<std::string, std::size_t>{{"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}}));
      operations.push_back(inbox.world.tally().object_operations - before);
    }
    EXPECT_LT(operations[0], operations[1]);
    EXPECT_LT(operations[1], operations[2]);
    return {};
  });
}

TEST(Damage, ToAPrivateFolderDoesNotFailAGranteesList) {
  Inbox::with(tiny, [](Inbox& inbox) -> Result<void> {
    const MailboxRef work = TRY(create_mailbox(inbox.account, "Work"));
    Account lee(inbox.context, TRY(Directory(inbox.context).add("lee", "hash")).account);
    TRY(set_rights(inbox.account, inbox.ref.id, lee.id(), TRY(Rights::parse("lr"))));
    TRY(harm::flip(inbox.world.rados(), account_object(work.account), account_key::of(work.id), 8 * 19));
    access::Principal guest{lee};
    EXPECT_THAT(TRY(list_shared_mailboxes(guest)), SizeIs(1));
    return {};
  });
}

TEST(Salvage, ACopyThatHasLostItsRecordAndItsHolderOutlivesItsOriginal) {
  Limits limits = tiny;
  limits.undo_time = 0s;
  Inbox::with(limits, [](Inbox& before) -> Result<void> {
    for (const char* text : {"expunged", "staying"}) TRY(before.deliver(text));
    const MailboxRef work = TRY(create_mailbox(before.account, "Work"));
    TRY(copy_messages(before.context, before.ref, {1}, work));
    TRY(sleep_for(1s));
    TRY(harm::drop(before.world.rados(), head_object(work), mailbox_key::message(1)));
    TRY(harm::drop(before.world.rados(), holder_page(before.ref.account, 1)));

    return afresh(before, [](Inbox& inbox) -> Result<void> {
      repair::Report report(true, [](const repair::Finding&) {});
      EXPECT_TRUE(
          TRY(repair::check_structure(inbox.account, "kim", {}, report)));  // As a server does by itself.
      TRY(expunge(inbox.context, inbox.ref, {1}, Expunge::all));
      TRY(repair_for_hours(inbox));
      std::multiset<std::string> texts;
      for (const auto& [place, served] : TRY(read_contents(inbox))) texts.insert(served.bytes);
      EXPECT_THAT(texts, testing::ElementsAre("expunged", "staying"));
      return {};
    });
  });
}

}  // namespace
}  // namespace restante::mail
