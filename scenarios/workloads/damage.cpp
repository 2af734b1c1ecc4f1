// Two accounts are backed up and go on taking mail. Then their store is harmed under traffic, and in half the
// runs under crashes too. Witnesses hear nothing false meanwhile. After one harm, a repair and a restore
// leave accounts that work, with their settings, and with every letter that the snapshot has or whose own
// bytes were spared. After several the mending may fail, but no such letter leaves the store.

#include "core/codec/seal.h"
#include "core/coord/listing.h"
#include "core/coord/whole_read.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/scripts.h"
#include "core/mail/account/tracking.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/sharing/annotations.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/sharing/sharing.h"
#include "core/repair/object_name.h"
#include "core/repair/salvage/pack_salvage.h"
#include "core/server/maintenance.h"
#include "core/transfer/backup/backup.h"
#include "core/transfer/backup/restore.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/witness.h"
#include "scenarios/harness/harms.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"

namespace restante::scenarios::damage_workload {
namespace {

using mail::Context;
using Command = std::function<Result<void>(Context&)>;

constexpr const char* repository = "/backups";

class Damage : Pinned {
 public:
  Damage(sim::World& world, Cluster& cluster, Network& network, std::optional<Nemesis>& nemesis)
      : world_(world),
        random_(world.workload()),
        cluster_(cluster),
        nemesis_(nemesis),
        harms_(world, cluster) {
    for (const char* name : {"kim", "lee"}) {
      const auto loss_is_known = [this, index = users_.size()] {
        return has_told_of_loss(users_[index].account);
      };
      users_.emplace_back(name,
                          std::make_unique<Witness>(world, network, cluster, letters_, name, loss_is_known));
    }
  }

  Result<void> run() {
    TRY(cluster_.wait_until_ready());
    TRY(command("set-up", std::bind_front(&Damage::set_up, this)));
    TRY(traffic(8));
    TRY(command("backup", back_up));
    for (User& user : users_) user.saved = user.witness->owed();
    TRY(command("copy", std::bind_front(&Damage::copy_mailbox_objects, this)));
    TRY(traffic(5));
    TRY(sleep_for(1s));
    TRY(command("survey", std::bind_front(&Damage::survey, this)));

    world_.begin_phase("damage");
    const bool is_single = !random_.one_in(4);
    for (User& user : users_) is_single ? void() : user.witness->expect_several_harms();
    TRY(is_single && random_.one_in(8) ? put_back_and_see_it_noticed()
                                       : harm_under_traffic(is_single ? 1 : random_.between(2, 6)));
    TRY(cluster_.wait_until_ready());
    const Result<void> mended = mend();
    if (mended || is_single) return mended ? check_all_is_well(is_single) : mended;
    world_.note("director", "gives up: {}", mended.error().message);
    return command("search", std::bind_front(&Damage::check_nothing_is_deleted, this));
  }

 private:
  struct User {
    std::string name;
    std::unique_ptr<Witness> witness;
    mail::AccountId account;
    std::set<std::uint64_t> saved;
  };

  // Damage that a command meets is no violation in itself.
  Result<void> command(const std::string& name, const Command& body) {
    Result<void> result;
    TRY(cluster_.run_command(cluster_.host_of(0), name, [&](Context& context) -> Result<void> {
      result = body(context);
      return {};
    }));
    return result ? result : fail(name, result.error());
  }

  Result<void> set_up(Context& context) {
    const std::string hash = TRY(hash_password(password, cheap_hash, context.ports().random));
    mail::Account folders = TRY(open_public_account(context));
    const mail::MailboxRef news = TRY(create_mailbox(folders, "News"));
    for (User& user : users_) {
      mail::Account account(context,
                            user.account = TRY(mail::Directory(context).add(user.name, hash)).account);
      for (const char* name : {"Old", "Work"}) work_ = TRY(create_mailbox(account, name));
      TRY(set_subscribed(account, "Work", true));
      TRY(put_script(account, {"spare", "keep;"}, false));
      TRY(mail::Tracking(account, mail::Tracked::reply, "sender").remember(24h));
      TRY(set_annotations(context, user.account, work_, {{"/private/comment", "mine"}}));
      TRY(set_seen_marks(account, news.id, {1}, true));
    }
    mail::Account lee(context, work_.account);
    return set_rights(lee, work_.id, users_.front().account, TRY(mail::Rights::parse("lr")));
  }

  static Result<void> back_up(Context& context) {
    transfer::Report report;
    TRY(transfer::back_up(context, repository, {}, report));
    return report.counts.failures == 0 ? Result<void>() : violation("the backup of a sound store fails");
  }

  Result<void> traffic(std::uint64_t steps) {
    Result<void> verdict;
    in_parallel(2 * users_.size(), [&](std::size_t i) {
      Witness& witness = *users_[i / 2].witness;
      for (std::uint64_t step = 0; step < steps && verdict; ++step) {
        if (!takes_step(world_, "witness", i)) continue;

        (void)sleep_for(random_.between(0ms, 30ms));
        if (Result<void> done = i % 2 == 0 ? witness.deliver() : witness.work(); !done)
          verdict = std::move(done);
      }
    });
    return verdict;
  }

  Result<void> survey(Context& context) {
    for (const User& user : users_) {
      mail::Account account(context, user.account);
      for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
        mail::MailboxView view = TRY(mail::MailboxView::open(context, {user.account, entry.id}));
        for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
          const std::string bytes = TRY(read_blob(context, user.account, message.blob));
          const std::uint64_t letter = TRY(letters_.identify(bytes));
          for (std::uint64_t i = 0; i < message.blob.chunk_count(); ++i) {
            harms_.note_chunk(chunk_object(user.account, message.blob, i),
                              bytes.substr(i * message.blob.chunk_bytes, message.blob.chunk_bytes), letter);
          }
        }
      }
    }
    return for_each_data_object(context, std::bind_front(&Harms::note_pack, &harms_));
  }

  // Even if the store refuses to open.
  static Result<void> for_each_data_object(
      Context& context, const std::function<Result<void>(const ObjectId&, std::string_view)>& visit) {
    ObjectStore& store = context.unchecked_store();
    return coord::for_each_object(store, {.pool = Pool::data}, [&](const ObjectId& object) {
      const Result<ObjectView> view = store.read_one({.object = object, .data = {0, 1U << 20}});
      return view ? visit(object, view->data) : Result<void>();
    });
  }

  static Result<std::string> read_blob(Context& context, const mail::AccountId& account,
                                       const mail::Blob& blob) {
    mail::BlobReader reader =
        TRY(std::move(mail::BlobReader::open(context.store(), account, {&blob, 1}).front()));
    std::string bytes;
    TRY(reader.read({0, blob.size}, [&](std::string_view piece) { return !bytes.append(piece).empty(); }));
    return bytes;
  }

  Result<void> harm_under_traffic(std::uint64_t harms) {
    if (random_.one_in(2)) {
      nemesis_.emplace(world_);
      cluster_.restart_with(cluster_.setup().embedded);  // The nemesis strikes only processes that start.
    }
    Result<void> verdict;
    Result<void> struck;
    in_parallel(2, [&](std::size_t i) {
      if (i == 0) verdict = traffic(8);
      for (std::uint64_t left = i == 0 ? 0 : harms; left > 0 && struck; --left) {
        if (!world_.takes_step("harm")) continue;

        (void)sleep_for(random_.between(0ms, 100ms));
        struck = harms_.strike();
      }
    });
    TRY(verdict);
    TRY(struck);
    in_parallel(2, [&](std::size_t i) {
      if (i == 0) verdict = traffic(4);
      if (i == 1 && random_.one_in(2)) (void)scrub(true);
    });
    if (nemesis_) nemesis_->stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));
    return verdict;
  }

  Result<void> copy_mailbox_objects(Context& context) {
    TRY(sleep_for(1s));
    return coord::for_each_object(context.store(), {.space = users_.front().account.hex()},
                                  [&](const ObjectId& object) -> Result<void> {
                                    if (object.name.starts_with("mailbox/"))
                                      older_[object] = TRY(read_raw(context, object));
                                    return {};
                                  });
  }

  static Result<KeyValues> read_raw(Context& context, const ObjectId& object) {
    const Result<ObjectView> view =
        coord::read_whole(context.unchecked_store(), {.object = object, .scans = {Scan()}});
    return failed_with(view, Errc::not_found) ? KeyValues() : TRY(view).pages.front().entries;
  }

  // An object whose messages or flags have changed since.
  Result<std::optional<ObjectId>> choose_outdated(Context& context) {
    std::vector<ObjectId> outdated;
    mail::Account account(context, users_.front().account);
    const auto header_in = [](const ObjectId& head, std::string stored) {
      codec::Place{head.space, head.name, mail::mailbox_key::header}.unseal(stored, false);
      return codec::decode<mail::MailboxHeader>(stored);
    };
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
      const mail::MailboxRef ref{account.id(), entry.id};
      const mail::MailboxHeader now = TRY(mail::Mailbox(context, ref).read_header());
      const mail::MailboxHeader then =
          TRY(header_in(head_object(ref), older_[head_object(ref)][mail::mailbox_key::header]));
      if (then.modseq < now.modseq) outdated.push_back(head_object(ref));
      for (const auto& [number, shard] : now.shards) {
        if (older_.contains(shard_object(ref, number)) && then.modseq < shard.applied)
          outdated.push_back(shard_object(ref, number));
      }
    }
    return outdated.empty() ? std::nullopt : std::optional(random_.pick(outdated));
  }

  Result<void> put_back_and_see_it_noticed() {
    std::optional<ObjectId> object;
    TRY(command("harm", [&](Context& context) -> Result<void> {
      object = TRY(choose_outdated(context));
      if (!object) return {};
      world_.note("harm", "fault: puts {} back", object->name);
      WriteOp op{.object = *object, .keys = older_.at(*object)};
      for (const auto& [key, value] : TRY(read_raw(context, *object))) op.erase_keys.push_back(key);
      return without_value(context.unchecked_store().write_one(op));
    }));
    if (!object) return {};
    users_.front().witness->expect_old_states();
    TRY(traffic(random_.below(4)));
    const std::set<std::string> kinds = TRY(scrub(false));
    if (kinds.contains("damaged_mailbox") || has_told_of_loss(users_.front().account)) return {};
    return violation("nothing notices that {} was put back", object->name);
  }

  bool has_told_of_loss(const mail::AccountId& account) {
    bool has_told = true;
    (void)command("look", [&](Context& context) -> Result<void> {
      has_told = TRY(mail::Account(context, account).read_header()).losses != 0;
      return {};
    });
    return has_told;
  }

  // The kinds of what it leaves wrong.
  Result<std::set<std::string>> scrub(bool repairs, bool gives_up = false) {
    std::set<std::string> left;
    TRY(command("scrub", [&](Context& context) {
      repair::Report report(repairs, [&](const repair::Finding& it) {
        world_.note("scrub", "{} {} of {}: {}", it.repaired ? "repairs" : "leaves", it.kind, it.account,
                    it.detail);
        if (!it.repaired) left.emplace(it.kind);
      });
      server::Maintenance options{
          .sweeps = true, .scrub = {.expunges_damaged = gives_up}, .sweep = {.partitions = 1}};
      options.search = cluster_.setup().search;
      return server::maintain(context, options, report);
    }));
    return left;
  }

  // As the runbook has it. A restore repairs by itself, so the first scrub may be left out.
  Result<void> mend() {
    world_.begin_phase("mending");
    if (random_.one_in(2)) TRY(scrub(true));
    TRY(command("restore", [&](Context& context) {
      return server::with_object_owners(
          context, cluster_.setup().search, [&](mail::ObjectOwners owners) -> Result<void> {
            transfer::Report report;
            report.on_remark = [&](const transfer::Report::Remark& it) {
              world_.note("restore", "{}: {}", it.place, it.text);
            };
            TRY(transfer::restore(context, repository, {.object_owners = owners}, report));
            return report.counts.failures == 0 ? Result<void>() : violation("it leaves something out");
          });
    }));
    for (int round = 0; round < 2; ++round) {
      TRY(sleep_for(2h));
      TRY(scrub(true, true));
    }
    TRY(sleep_for(2h));
    const std::set<std::string> left = TRY(scrub(false));
    return left.empty() ? Result<void>()
                        : violation("{} is left after a repair and a restore", *left.begin());
  }

  bool is_excused(const User& user, std::uint64_t letter) const {
    return !user.saved.contains(letter) && (harms_.has_spoiled(letter) || harms_.has_taken_data_pool());
  }

  Result<void> check_all_is_well(bool is_single) {
    for (User& user : users_) {
      user.witness->forget_places();
      const std::size_t before = user.witness->owed().size();
      TRY(user.witness->deliver());
      if (user.witness->owed().size() == before)
        return violation("{} takes no mail after the repair", user.name);
      const Witness::Found found = TRY(user.witness->read_everything());
      for (const std::uint64_t letter : user.witness->owed()) {
        if (!found.contains(letter) && !is_excused(user, letter))
          return violation("{} has lost letter {}", user.name, letter);
      }
    }
    if (!is_single) return {};
    TRY(sleep_for(1min));
    return command("audit", [this](Context& context) -> Result<void> {
      for (const User& user : users_) TRY(check_settings(context, user));
      return {};
    });
  }

  Result<void> check_settings(Context& context, const User& user) {
    mail::Account account(context, TRY(mail::Directory(context).find(user.name)).account);
    if (account.id() != user.account) return violation("{} has become another account", user.name);
    TRY(find_mailbox(account, "Old"));
    const mail::MailboxRef work = TRY(find_mailbox(account, "Work"));
    const bool is_shared = !TRY(account.read_entry(work.id)).acl.empty();
    if (TRY(list_subscriptions(account)).empty() || TRY(list_scripts(account)).all.empty() ||
        TRY(read_annotations(context, account.id(), work)).empty() ||
        is_shared != (user.account == work_.account) || TRY(list_sharers(account)).empty() != is_shared)
      return violation("{} has lost a setting", user.name);
    return audit_account(context, account.id(), true);
  }

  // By the blobs and packs themselves, whether or not anything names them.
  Result<void> check_nothing_is_deleted(Context& context) {
    std::map<std::string, std::map<std::uint64_t, std::string>> blobs;
    TRY(for_each_data_object(context, [&](const ObjectId& object, std::string_view bytes) -> Result<void> {
      const repair::ObjectName parts(object.name);
      if (parts.kind == "blob" && parts.number) blobs[std::string(parts.id)][*parts.number] = bytes;
      const std::optional<repair::PackName> pack = repair::pack_named(object);
      if (!pack) return {};
      for (const auto& [entry, place] : TRY(mail::parse_pack(pack->id, bytes))) {
        blobs[object.name + entry.label.blob.id.hex()][0] =
            whole_entry(bytes, place, entry.label.blob).value_or(entry).bytes;
      }
      return {};
    }));
    std::set<std::uint64_t> found;
    for (const auto& [id, chunks] : blobs) {
      std::string bytes;
      for (const auto& [number, chunk] : chunks) bytes += chunk;
      found.insert(letters_.identify(bytes).value_or(0));
    }
    for (const User& user : users_) {
      for (const std::uint64_t letter : user.witness->owed()) {
        if (!found.contains(letter) && !harms_.has_spoiled(letter) && !harms_.has_taken_data_pool())
          return violation("letter {} has been deleted", letter);
      }
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  std::optional<Nemesis>& nemesis_;
  Harms harms_;
  Letters letters_;
  std::vector<User> users_;
  mail::MailboxRef work_;  // The one that is shared.
  std::map<ObjectId, KeyValues> older_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  std::optional<Nemesis> nemesis;
  Setup setup = Setup::draw(backend, world.workload());
  setup.search = Setup::draw_indexing(world.workload());
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) {
    return Damage(world, cluster, director.ports().network, nemesis).run();
  });
}

}  // namespace restante::scenarios::damage_workload
