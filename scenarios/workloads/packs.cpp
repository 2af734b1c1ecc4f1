// Letters arrive, and are copied, removed for good and erased. Beside that, rival packers pack and rewrite,
// slow readers read, a scrub with no grace repairs, and the nemesis strikes. Every letter that stays must be
// readable throughout. At rest, no pack has an erased letter, and few bytes are dead. Then damage takes a
// block, which costs only its own letters, or takes keys of a page or puts it back, which costs none.

#include <algorithm>
#include <array>

#include "core/coord/listing.h"
#include "core/coord/whole_read.h"
#include "core/mail/account/directory.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/pack/packer.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/upload.h"
#include "core/repair/inventory.h"
#include "core/repair/salvage/pack_salvage.h"
#include "core/server/maintenance.h"
#include "core/undo/erase.h"
#include "scenarios/checks/audit.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::packs_workload {
namespace {

constexpr int rounds = 5;

struct Fate {
  bool is_stored = false;
  bool may_be_removed = false;
  bool may_be_erased = false;
  bool is_erased = false;
};

class Packs : Pinned {
 public:
  Packs(sim::World& world, Cluster& cluster) : world_(world), random_(world.workload()), cluster_(cluster) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      inbox_ = mail::MailboxRef::inbox_of(TRY(mail::Directory(context).add("kim", "none")).account);
      return context.store().sync();
    }));
    for (int i = 0; i < 3; ++i) TRY(as_kim("deliver", &Packs::deliver));
    return {};
  }

  Result<void> run(Nemesis& nemesis) {
    const std::array<std::pair<const char*, Part>, 10> parts{{{"deliver", &Packs::deliver},
                                                              {"copy", &Packs::copy},
                                                              {"remove", &Packs::remove},
                                                              {"erase", &Packs::erase},
                                                              {"pack", &Packs::pack},
                                                              {"reclaim", &Packs::reclaim},
                                                              {"compact", &Packs::compact},
                                                              {"read", &Packs::read_slowly},
                                                              {"read", &Packs::read_slowly},
                                                              {"scrub", &Packs::scrub}}};
    in_parallel(parts.size(), [&](std::size_t part) {
      for (int round = 0; round < rounds; ++round) {
        if (!takes_step(world_, "part", part)) continue;
        (void)sleep_for(1ms * draw_magnitude(random_, 8));
        if (!report_violation(world_, as_kim(parts.at(part).first, parts.at(part).second)))
          (void)sleep_for(50ms);
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(as_kim("judge", &Packs::judge));
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(repair_and_audit());
    TRY(as_kim("reclaim", &Packs::reclaim_and_judge_space));

    world_.begin_phase("damage");
    TRY(as_kim("remember", &Packs::remember_pages));
    for (const Part part :
         {&Packs::deliver, &Packs::compact, &Packs::check_nothing_is_loose, &Packs::deliver})
      TRY(as_kim("settle", part));
    if (random_.one_in(2)) TRY(die_in_mid_packing());
    if (!world_.takes_step("harm")) return {};
    if (random_.one_in(3)) return as_kim("harm", &Packs::harm_block);
    Result<void> harmed;
    in_parallel(3, [&](std::size_t i) {
      (void)sleep_for(500us * draw_magnitude(random_, 6));
      if (i == 0) harmed = as_kim("harm", &Packs::harm_page);
      if (i > 0) (void)report_violation(world_, as_kim("scrub", &Packs::scrub_beside_harm));
    });
    TRY(harmed);
    TRY(repair_and_audit());
    TRY(as_kim("compact", &Packs::compact));
    return as_kim("judge", &Packs::judge);
  }

 private:
  using Part = Result<void> (Packs::*)(mail::Account&);

  Result<void> as_kim(const char* name, Part part) {
    return cluster_.run_anywhere(name, [this, part](mail::Context& context) -> Result<void> {
      mail::Account account(context, inbox_.account);
      TRY((this->*part)(account));
      return context.store().sync();
    });
  }

  Result<void> deliver(mail::Account& account) {
    for (auto count = random_.between(1, 5); count > 0; --count) {
      const std::uint64_t letter = letters_.write();
      Fate& fate = fates_[letter];
      mail::Upload upload(account.context(), {&inbox_, 1});
      upload.write(fmt::format("Message-ID: <{}@example.net>\r\n{}", letter, letters_.text(letter)));
      TRY(upload.commit({}, {}).front());
      fate.is_stored = true;
    }
    return {};
  }

  Result<void> copy(mail::Account& account) {
    const std::vector<mail::Uid> uids =
        TRY(mail::MailboxView::look_up_uids(account.context(), inbox_, false)).list();
    return uids.empty()
               ? Result<void>()
               : without_value(copy_messages(account.context(), inbox_, {random_.pick(uids)}, inbox_));
  }

  Result<void> remove(mail::Account& account) {
    mail::UidSet uids;
    for (const auto& [uid, it] : TRY(read_letters(account.context(), inbox_, letters_)).messages) {
      if (!random_.one_in(4)) continue;
      fates_.at(it.letter).may_be_removed = true;
      uids.append(uid);
    }
    return without_value(expunge(account.context(), inbox_, uids, mail::Expunge::for_good));
  }

  Result<void> erase(mail::Account& account) {
    const std::uint64_t letter = random_.between(1, fates_.size());
    Fate& fate = fates_.at(letter);
    if (!fate.is_stored || std::exchange(fate.may_be_erased, true)) return {};
    const undo::Erasure erasure{.filter = {.message_id = fmt::format("{}@example.net", letter)}};
    const undo::Erased erased = TRY(undo::erase(account, erasure, cluster_.setup().search));
    fate.is_erased = erased.messages > 0;
    return {};
  }

  // NOLINTBEGIN(readability-convert-member-functions-to-static): they are Parts.
  Result<void> pack(mail::Account& account) { return without_value(pack_new_mail(account)); }
  Result<void> reclaim(mail::Account& account) { return reclaim_dead_bytes(account); }

  Result<void> compact(mail::Account& account) {
    mail::Packed done;
    return compact_account(account, done);
  }

  Result<void> scrub(mail::Account& account) {
    Result<void> verdict;
    repair::Report report(true, [&](const repair::Finding& it) {
      world_.note("scrub", "{} {}: {}", it.repaired ? "repairs" : "leaves", it.kind, it.detail);
      if (it.kind == "damaged_message" || (it.kind == "damaged_holders" && !is_harmed_))
        verdict = violation("a scrub finds {}: {}", it.kind, it.detail);
    });
    server::Maintenance what{.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}};
    what.search = cluster_.setup().search;
    const Result<void> done = server::maintain(account.context(), what, report);
    return verdict ? done : verdict;
  }

  // It may fail, but it calls no sound message damaged.
  Result<void> scrub_beside_harm(mail::Account& account) {
    const Result<void> done = scrub(account);
    return !done && done.error().message.starts_with("a scrub finds") ? done : Result<void>();
  }
  // NOLINTEND(readability-convert-member-functions-to-static)

  // It learns where the letter is, and goes on in pieces once packers have had time to move it.
  Result<void> read_slowly(mail::Account& account) {
    mail::Context& context = account.context();
    mail::MailboxView view = TRY(mail::MailboxView::open(context, inbox_));
    std::vector<mail::Blob> blobs;
    const mail::Messages messages = TRY(view.read(view.uids()));
    for (const auto& [uid, message] : messages) blobs.push_back(message.blob);
    auto readers = mail::BlobReader::open(context.store(), inbox_.account, blobs, &context.blocks());
    TRY(sleep_for(1ms * draw_magnitude(random_, 8)));
    for (auto reader = readers.begin(); const auto& [uid, message] : messages) {
      const Result<std::string> bytes = read_backwards(*reader++);
      if (!bytes && !TRY(mail::MailboxView::look_up_uids(context, inbox_, false)).contains(uid)) continue;
      TRY(letters_.identify(TRY(bytes)));
    }
    return {};
  }

  Result<std::string> read_backwards(Result<mail::BlobReader>& reader) {
    if (!reader) return std::unexpected(reader.error());
    const std::uint64_t middle = random_.below(reader->size());
    std::string bytes;
    for (const ByteRange range : {ByteRange{middle, UINT64_MAX}, ByteRange{0, middle}}) {
      std::string part;
      TRY(reader->read(range, [&](std::string_view piece) { return !part.append(piece).empty(); }));
      bytes.insert(0, part);
    }
    return bytes;
  }

  Result<void> judge(mail::Account& account) {
    std::set<std::uint64_t> found;
    for (const auto& [uid, it] : TRY(read_letters(account.context(), inbox_, letters_)).messages)
      found.insert(it.letter);
    for (const auto& [letter, fate] : fates_) {
      if (fate.is_stored && !fate.may_be_removed && !fate.may_be_erased && !found.contains(letter))
        return violation("letter {} is lost", letter);
    }
    return {};
  }

  // A sweep that was interrupted knows only what it had listed by then.
  Result<void> repair_and_audit() {
    for (int round = 0; round < 3; ++round) TRY(as_kim("scrub", &Packs::scrub));
    TRY(as_kim("judge", &Packs::judge));
    return cluster_.run_anywhere(
        "audit", [this](mail::Context& context) { return audit_account(context, inbox_.account); });
  }

  Result<std::map<ObjectId, std::string>> read_packs(ObjectStore& store) const {
    std::map<ObjectId, std::string> packs;
    for (const ObjectId& object : TRY(coord::list_objects(store, {.pool = Pool::data}))) {
      if (const auto pack = repair::pack_named(object))
        packs[object] = TRY(read_pack(store, inbox_.account, pack->page, pack->id));
    }
    return packs;
  }

  // By the packs' own bytes, and not by their records.
  Result<void> judge_space(mail::Account& account, bool is_reclaimed) {
    const repair::PackedPages pages = TRY(repair::read_packed_pages(account));
    mail::PackRecord all;
    for (const auto& [object, bytes] : TRY(read_packs(account.context().store()))) {
      const repair::PackName pack = repair::pack_named(object).value();
      const auto& places = pages.at(pack.page).places;
      for (const mail::PlacedEntry& it : TRY(mail::parse_pack(pack.id, bytes))) {
        const mail::Blob& blob = it.entry.label.blob;
        const std::uint64_t letter = TRY(letters_.identify(TRY(whole_entry(bytes, it.place, blob)).bytes));
        const bool is_named = pages.at(pack.page).packs.contains(pack.id);
        if (fates_.at(letter).is_erased && (is_named || is_reclaimed))
          return violation("{} still has letter {}, which is erased", object.name, letter);
        all.count_in(it);
        if (places.contains(blob.id) && places.at(blob.id) == pack.id) all.count_as_live(it.place);
      }
    }
    if (is_reclaimed && all.is_wasteful())
      return violation("{} of {} bytes are dead", all.dead_bytes(), all.bytes);
    return {};
  }

  Result<void> reclaim_and_judge_space(mail::Account& account) {
    TRY(judge_space(account, false));
    TRY(reclaim_dead_bytes(account));
    return judge_space(account, true);
  }

  Result<void> check_nothing_is_loose(mail::Account& account) {
    mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), inbox_));
    for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
      const auto place =
          look_up_places(account.context().store(), inbox_.account, {&message.blob, 1}).front();
      if (!TRY(place) && message.blob.size <= account.context().limits().packed_blob_bytes)
        return violation("UID {} is loose after a compaction", uid);
    }
    return {};
  }

  // Then a letter can be in two places, of which one is on its way out.
  Result<void> die_in_mid_packing() {
    const Duration life = 500us * draw_magnitude(random_, 6);
    Result<void> rebooted;
    in_parallel(2, [&](std::size_t i) {
      if (i == 0) (void)as_kim("compact", &Packs::compact);
      if (i == 1 && sleep_for(life)) rebooted = cluster_.reboot();
    });
    return rebooted;
  }

  Result<void> harm_block(mail::Account& account) {
    ObjectStore& store = account.context().store();
    mail::MailboxView view = TRY(mail::MailboxView::open(account.context(), inbox_));
    const mail::Messages messages = TRY(view.read(view.uids()));
    std::map<ObjectId, std::string> packs = TRY(read_packs(store));
    if (packs.empty()) return {};
    auto& [object, bytes] =
        *std::next(packs.begin(), static_cast<std::ptrdiff_t>(random_.below(packs.size())));
    const std::uint64_t at = random_.below(bytes.size());
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << random_.below(8));
    world_.note("harm", "fault: flips byte {} of {}", at, object.name);
    TRY(store.write_one({.object = object, .data = bytes}));

    std::set<mail::Uid> spoiled;
    for (const auto& [uid, message] : messages) {
      const std::optional<mail::PackPlace> place =
          TRY(look_up_places(store, inbox_.account, {&message.blob, 1}).front());
      if (!place || object != pack_object(inbox_.account, message.blob.page, place->pack)) continue;
      const std::size_t own = place->own.lengths.size();
      const ByteRange range =
          own > 0 ? range_of_own_blocks(place->own, 0, own) : ByteRange{place->block, place->block_length};
      if (at >= range.offset && at < range.offset + range.length) spoiled.insert(uid);
    }
    TRY(check_spoiled(account, messages, spoiled));
    TRY(remove_one(account, messages));
    mail::Packed done;
    TRY(compact_account(account, done));
    if (done.unreadable > spoiled.size()) return violation("a compaction cannot move mail that can be read");
    return check_spoiled(
        account, TRY(TRY(mail::MailboxView::open(account.context(), inbox_)).read(view.uids())), spoiled);
  }

  // So that there is a pack to rewrite.
  Result<void> remove_one(mail::Account& account, const mail::Messages& messages) {
    if (messages.empty()) return {};
    TRY(expunge(account.context(), inbox_, {messages.begin()->first}, mail::Expunge::for_good));
    return sleep_for(1s);
  }

  Result<void> check_spoiled(mail::Account& account, const mail::Messages& messages,
                             const std::set<mail::Uid>& spoiled) {
    for (const auto& [uid, message] : messages) {
      auto reader = std::move(
          mail::BlobReader::open(account.context().store(), inbox_.account, {&message.blob, 1}).front());
      const Result<std::string> bytes = read_backwards(reader);
      if (failed_with(bytes, Errc::corrupt) != spoiled.contains(uid))
        return violation("UID {} reads as {}", uid, bytes ? "sound" : bytes.error().message);
      if (bytes) TRY(letters_.identify(*bytes));
    }
    return {};
  }

  static Result<KeyValues> read_raw(mail::Context& context, const ObjectId& object) {
    return TRY(coord::read_whole(context.unchecked_store(), {.object = object, .scans = {Scan()}}))
        .pages.front()
        .entries;
  }

  Result<void> remember_pages(mail::Account& account) {
    for (const std::uint32_t page : TRY(account.read_header()).holder_pages.list())
      older_[page] = TRY(read_raw(account.context(), holder_page(inbox_.account, page)));
    return {};
  }

  Result<void> harm_page(mail::Account& account) {
    const std::vector<std::uint32_t> pages = TRY(account.read_header()).holder_pages.list();
    if (pages.empty()) return {};
    const std::uint32_t page = random_.pick(pages);
    WriteOp op{.object = holder_page(inbox_.account, page)};
    const bool is_put_back = older_.contains(page) && random_.one_in(3);
    const std::uint64_t odds = is_put_back ? 1 : draw_magnitude(random_, 4);
    for (const auto& [key, value] : TRY(read_raw(account.context(), op.object))) {
      if (random_.one_in(odds)) op.erase_keys.push_back(key);
    }
    if (is_put_back) op.keys = older_.at(page);
    world_.note("harm", "fault: {} {}", is_put_back ? "puts back" : "drops keys of", op.object.name);
    is_harmed_ = true;
    return without_value(account.context().unchecked_store().write_one(op));
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  mail::MailboxRef inbox_;
  Letters letters_;
  std::map<std::uint64_t, Fate> fates_;
  std::map<std::uint32_t, KeyValues> older_;
  bool is_harmed_ = false;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Packs>(backend, director);
}

}  // namespace restante::scenarios::packs_workload
