#include "core/repair/salvage/pack_salvage.h"

#include <algorithm>

#include "core/coord/listing.h"
#include "core/coord/tallied_read.h"
#include "core/mail/pack/pack_writer.h"
#include "core/repair/inventory.h"
#include "core/repair/object_name.h"
#include "faults/faults.h"

namespace restante::repair {
namespace {

using mail::PackId;
using mail::PlacedEntry;

// Without the bytes of any. None for a pack that is lost.
Result<std::vector<PlacedEntry>> entries_of(mail::Account& account, const PackName& pack) {
  const Result<std::string> bytes = read_pack(account.context().store(), account.id(), pack.page, pack.id);
  TRY(tolerate(Errc::corrupt, bytes));
  if (!bytes) return {};
  std::vector<PlacedEntry> entries = TRY(offload([&] { return mail::parse_pack(pack.id, *bytes); }));
  for (PlacedEntry& it : entries) it.entry = {.label = it.entry.label};
  return entries;
}

// A pack whose record is lost may also be one that is being removed, and that removal can land at any time. A
// blob's true place is always among those found. So if there is just one, it is safe, and else the blob is
// copied into a pack that nobody knows.
class PlaceSalvage : Pinned {
 public:
  PlaceSalvage(mail::Account& account, std::uint32_t page, coord::Remains& remains, bool is_outdated)
      : account_(account),
        context_(account.context()),
        page_(page),
        remains_(remains),
        is_outdated_(is_outdated) {}

  Result<void> run() {
    if (!is_outdated_ && remains_.has_all_under(mail::place_prefix) &&
        remains_.has_all_under(mail::pack_prefix))
      return {};
    const std::optional<mail::PackWork> old = remains_.find<mail::PackWork>(mail::PackWork::key);
    mail::PackWork work = old.value_or(mail::PackWork());
    if (is_outdated_) work = {.loose = work.loose};  // Its draft may long be a pack.
    work.abandon_draft();
    if (old) remains_.put(mail::PackWork::key, work);

    TRY(find_packs(work.spent));
    for (auto& [id, record] : packs_) TRY(look_into(record));
    TRY(place_candidates());
    recount();
    return {};
  }

 private:
  Result<void> find_packs(const std::set<PackId>& spent) {
    for (const mail::PackRecord& record : remains_.list<mail::PackRecord>(mail::pack_prefix)) {
      packs_[record.id] = record;
      safe_.insert(record.id);
    }
    for (const mail::PackPlace& place : remains_.list<mail::PackPlace>(mail::place_prefix))
      safe_.insert(place.pack);
    std::set<PackId> ids = safe_;
    if (is_outdated_ || !remains_.has_all_under(mail::pack_prefix)) {
      TRY(coord::for_each_object(context_.store(), {.pool = Pool::data, .space = account_.id().hex()},
                                 [&](const ObjectId& object) -> Result<void> {
                                   const std::optional<PackName> pack = pack_named(object);
                                   if (pack && pack->page == page_ && !spent.contains(pack->id))
                                     listed_.insert(pack->id);
                                   return {};
                                 }));
      ids.insert(listed_.begin(), listed_.end());
    }
    for (const PackId id : ids) packs_.try_emplace(id, mail::PackRecord{.id = id, .since = context_.now()});
    return {};
  }

  // In a pack that an outdated page knows, a blob without a place was dead even then.
  bool lacks_place(const mail::BlobId& blob, PackId found_in) const {
    const std::string key = place_key(blob);
    const std::optional<mail::PackPlace> place = remains_.find<mail::PackPlace>(key);
    if (is_outdated_) return place ? !listed_.contains(place->pack) : !safe_.contains(found_in);
    return !place && remains_.may_have_lost(key);
  }

  Result<void> look_into(mail::PackRecord& record) {
    record.bytes = record.plain_bytes = 0;
    for (PlacedEntry& it : TRY(entries_of(account_, {page_, record.id}))) {
      record.count_in(it);
      const mail::BlobId id = it.entry.label.blob.id;
      if (lacks_place(id, record.id)) candidates_[id].push_back(std::move(it));
    }
    return {};
  }

  Result<void> place_candidates() {
    std::vector<mail::PackEntry> copies;
    std::uint64_t bytes = 0;
    for (const auto& [id, found] : candidates_) {
      const auto safe = std::ranges::find_if(
          found, [this](const PlacedEntry& it) { return safe_.contains(it.place.pack); });
      const mail::BlobLabel& label = found.front().entry.label;
      if (safe != found.end() || (found.size() == 1 && !TRY(is_loose(label.blob)))) {
        remains_.put(place_key(id), (safe != found.end() ? *safe : found.front()).place);
        continue;
      }
      faults::probe<"repair.blob_in_two_places">();
      std::optional<mail::PackEntry> copy = TRY(read_anywhere(label, found));
      if (!copy) continue;
      bytes += copies.emplace_back(*std::move(copy)).bytes.size();
      if (bytes < context_.limits().pack_bytes) continue;
      TRY(write_copies(std::exchange(copies, {})));
      bytes = 0;
    }
    return copies.empty() ? Result<void>() : write_copies(copies);
  }

  Result<bool> is_loose(const mail::Blob& blob) {
    const Result<ObjectView> view =
        context_.store().read_one({.object = chunk_object(account_.id(), blob, 0)});
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    return view.has_value();
  }

  Result<std::optional<mail::PackEntry>> read_anywhere(const mail::BlobLabel& label,
                                                       std::span<const PlacedEntry> found) {
    for (const PlacedEntry& it : found) {
      if (pack_id_ != it.place.pack) {
        const Result<std::string> bytes = read_pack(context_.store(), account_.id(), page_, it.place.pack);
        TRY(tolerate(Errc::corrupt, bytes));
        pack_ = bytes.value_or("");
        pack_id_ = it.place.pack;
      }
      Result<mail::PackEntry> entry = whole_entry(pack_, it.place, label.blob);
      TRY(tolerate(Errc::corrupt, entry));
      if (entry) return *std::move(entry);
    }
    return std::nullopt;  // Those packs have gone meanwhile, so it is loose or dead.
  }

  // No sweep collects in an account while one of its pages is damaged, so the pack need not be announced.
  Result<void> write_copies(const std::vector<mail::PackEntry>& copies) {
    const PackId id = context_.ports().random.between(1, UINT64_MAX);
    mail::PackRecord& record = packs_[id] = {.id = id, .since = context_.now()};
    for (const PlacedEntry& it : TRY(write_pack(context_, account_.id(), page_, id, copies, false))) {
      record.count_in(it);
      remains_.put(place_key(it.entry.label.blob.id), it.place);
    }
    return {};
  }

  // A pack that has no place is left to the sweep.
  void recount() {
    for (auto& [id, record] : packs_) record.live_bytes = record.live_blobs = 0;
    for (const mail::PackPlace& place : remains_.list<mail::PackPlace>(mail::place_prefix))
      packs_.at(place.pack).count_as_live(place);
    remains_.erase_under(mail::pack_prefix);
    for (auto& [id, record] : packs_) {
      record.bytes = std::max(record.bytes, record.live_bytes);
      if (record.live_blobs > 0) remains_.put(mail::pack_key(id), record);
    }
  }

  mail::Account& account_;
  mail::Context& context_;
  std::uint32_t page_;
  coord::Remains& remains_;
  bool is_outdated_;
  std::map<PackId, mail::PackRecord> packs_;
  std::set<PackId> safe_;  // A sound key names them.
  std::set<PackId> listed_;
  std::map<mail::BlobId, std::vector<PlacedEntry>> candidates_;
  PackId pack_id_ = 0;  // That was read last.
  std::string pack_;
};

// Neither loose, nor in a pack that its page names and that exists.
Result<bool> is_nowhere_else(mail::Account& account, const mail::Blob& blob) {
  ObjectStore& store = account.context().store();
  const Result<mail::BlobReader> reader =
      std::move(mail::BlobReader::open(store, account.id(), {&blob, 1}).front());
  TRY(tolerate(Errc::corrupt, reader));
  if (reader) return false;
  const std::optional<mail::PackPlace> place =
      TRY(std::move(look_up_places(store, account.id(), {&blob, 1}).front()));
  const Result<ObjectView> view =
      store.read_one({.object = place ? pack_object(account.id(), blob.page, place->pack)
                                      : chunk_object(account.id(), blob, 0)});
  TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
  return failed_with(view, Errc::not_found);
}

// Whether it has a blob that is in use and nowhere else.
Result<bool> is_needed(mail::Account& account, const PackName& pack, const Inventory& inventory) {
  for (const PlacedEntry& it : TRY(entries_of(account, pack))) {
    const mail::Blob& blob = it.entry.label.blob;
    if (!inventory.claims(blob.id) || !TRY(is_nowhere_else(account, blob))) continue;
    // It may have been released since the inventory.
    const Inventory later = TRY(Inventory::take(account));
    const auto next = later.live.lower_bound({blob.id, 0});
    if (next != later.live.end() && next->first.first == blob.id) return true;
  }
  return false;
}

Result<std::vector<PackName>> unnamed_among(mail::Account& account, const std::vector<ObjectId>& listed) {
  std::vector<PackName> unnamed;
  std::optional<PackedPages> pages;
  for (const ObjectId& object : listed) {
    const std::optional<PackName> pack = pack_named(object);
    if (!pack) continue;
    if (!pages) pages = TRY(read_packed_pages(account));
    const mail::PackedPage& page = (*pages)[pack->page];
    if (page.packs.contains(pack->id) || page.named().contains(pack->id)) continue;
    const Result<ObjectView> still_there = account.context().store().read_one({.object = object});
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, still_there)));
    if (still_there) unnamed.push_back(*pack);
  }
  return unnamed;
}

Result<void> salvage_outdated(mail::Account& account, std::uint32_t page) {
  mail::Context& context = account.context();
  TRY(open_holder_page(context, account.id(), page));
  return coord::salvage(context.store(), context.ports().random, holder_page(account.id(), page),
                        [&](coord::Remains& remains) -> Result<bool> {
                          // Its own salvage comes first, since that also knows the holders.
                          if (!remains.is_whole()) return fail(Errc::corrupt, "a page of holders is damaged");
                          TRY(salvage_places(account, page, remains, true));
                          return true;
                        });
}

}  // namespace

std::optional<PackName> pack_named(const ObjectId& object) {
  const ObjectName parts(object.name);
  const std::optional<PackId> id = parse_number<PackId>(parts.id, 16);
  if (object.pool != Pool::data || parts.kind != "pack" || !id || !parts.number) return std::nullopt;
  return PackName{*parts.number, *id};
}

Result<void> salvage_places(mail::Account& account, std::uint32_t page, coord::Remains& remains,
                            bool is_outdated) {
  return PlaceSalvage(account, page, remains, is_outdated).run();
}

Result<bool> check_for_lost_packs(mail::Account& account, const std::string& name,
                                  const std::vector<ObjectId>& listed, Report& report) {
  const std::vector<PackName> unnamed = TRY(unnamed_among(account, listed));
  if (unnamed.empty()) return false;
  const Inventory inventory = TRY(Inventory::take(account));
  if (inventory.state.header.closed) return false;
  std::set<std::uint32_t> outdated;
  for (const PackName& pack : unnamed) {
    // A page is named before it gets a pack.
    const bool is_known = inventory.state.header.holder_pages.contains(pack.page);
    if (outdated.contains(pack.page) || (is_known && !TRY(is_needed(account, pack, inventory)))) continue;
    outdated.insert(pack.page);
    const ObjectId page = holder_page(account.id(), pack.page);
    report.add(
        {name, "damaged_holders",
         page.space + '/' + page.name + " lacks " + pack_object(account.id(), pack.page, pack.id).name},
        [&] { return salvage_outdated(account, pack.page); });
  }
  return !outdated.empty();
}

Result<void> adopt_packs(mail::Account& account, const std::vector<ObjectId>& listed) {
  std::set<std::uint32_t> pages;
  for (const PackName& pack : TRY(unnamed_among(account, listed))) pages.insert(pack.page);
  for (const std::uint32_t page : pages) TRY(salvage_outdated(account, page));
  return {};
}

// In the direction in which blobs move.
Result<std::vector<bool>> are_gone(mail::Account& account, std::span<const mail::Blob> blobs) {
  ObjectStore& store = account.context().store();
  std::vector<ReadOp> ops;
  ops.reserve(blobs.size());
  for (const mail::Blob& blob : blobs) ops.push_back({.object = chunk_object(account.id(), blob, 0)});
  std::vector<bool> gone;
  for (const Result<ObjectView>& view : store.read(ops)) {
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    gone.push_back(failed_with(view, Errc::not_found) && blobs[gone.size()].size > 0);
  }
  std::map<std::uint32_t, std::vector<std::string>> keys;
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    if (gone[i]) keys[blobs[i].page].push_back(place_key(blobs[i].id));
  }
  std::map<std::uint32_t, Result<ObjectView>> pages;
  for (auto& [page, of_page] : keys) {
    Result<ObjectView> view =
        coord::read_tallied(store, {.object = holder_page(account.id(), page), .keys = of_page});
    if (failed_with(view, Errc::not_found) && !TRY(account.read_header()).holder_pages.contains(page))
      view = ObjectView();
    TRY(tolerate(Errc::corrupt, tolerate(Errc::not_found, view)));
    pages.emplace(page, std::move(view));
  }
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    if (!gone[i]) continue;
    const Result<ObjectView>& page = pages.at(blobs[i].page);
    gone[i] = page && !page->keys.contains(place_key(blobs[i].id));
  }
  return gone;
}

}  // namespace restante::repair
