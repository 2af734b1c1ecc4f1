#include "core/mail/pack/pack_writer.h"

#include <algorithm>

#include "core/coord/interruption.h"
#include "io/scheduler.h"

namespace restante::mail {
namespace {

constexpr int quick_level = 1;
constexpr int lasting_level = 9;
constexpr Duration draft_patience = 1min;
constexpr std::size_t loose_at_once = 128;

std::vector<Blob> blobs_in(std::span<const PlacedEntry> entries) {
  std::vector<Blob> blobs;
  blobs.reserve(entries.size());
  for (const PlacedEntry& it : entries) blobs.push_back(it.entry.label.blob);
  return blobs;
}

}  // namespace

Result<PackWriter::Outcome> PackWriter::pack_loose(std::span<const BlobLabel> blobs, bool is_quick) {
  std::set<BlobId> joining;
  for (const BlobLabel& label : blobs) joining.insert(label.blob.id);
  TRY(open_holder_page(context_, account_, page_));
  return write(joining, {}, is_quick, [&](std::vector<PackEntry>& entries) -> Result<void> {
    for (std::size_t at = 0; at < blobs.size(); at += loose_at_once)
      TRY(gather_loose(blobs.subspan(at, std::min(loose_at_once, blobs.size() - at)), entries));
    return {};
  });
}

Result<PackWriter::Outcome> PackWriter::rewrite(std::span<const PackRecord> sources, bool is_quick) {
  const FreeingSpace freeing;
  return write({}, sources, is_quick, [&](std::vector<PackEntry>& entries) -> Result<void> {
    for (const PackRecord& source : sources) TRY(gather_packed(source, entries));
    return {};
  });
}

bool PackWriter::is_left_alone(const PackWork& work) const {
  return work.draft != 0 && !takes_over_ && !context_.is_older(work.since, draft_patience);
}

Result<void> PackWriter::clean_up(const PackWork& work) {
  if (work.draft == 0 || is_left_alone(work)) return clear_pack_work(context_, account_, page_, work);
  id_ = work.draft;
  return give_up();
}

Result<PackWriter::Outcome> PackWriter::write(const std::set<BlobId>& joining,
                                              std::span<const PackRecord> sources, bool is_quick,
                                              const Gather& gather) {
  unread_.clear();
  TRY(announce(joining));
  const Result<PackWork> left = [&]() -> Result<PackWork> {
    std::vector<PackEntry> entries;
    TRY(gather(entries));
    const std::vector<PlacedEntry> placed =
        TRY(write_pack(context_, account_, page_, id_, entries, is_quick));
    TRY(coord::may_be_interrupted<"pack.before_switch">());
    return switch_over(placed, sources, is_quick);
  }();
  if (!left) {
    (void)give_up();  // Else the next packer does.
    return std::unexpected(left.error());
  }
  TRY(coord::may_be_interrupted<"pack.after_switch">());
  TRY(clear_pack_work(context_, account_, page_, *left));
  return outcome_;
}

// Each try draws its own id. An earlier one may have landed and been abandoned, with a removal on its way.
Result<void> PackWriter::announce(const std::set<BlobId>& joining) {
  return without_value(PackEdit::apply(context_, account_, page_, {}, [&](PackEdit& edit) -> Result<void> {
    if (is_left_alone(edit.work)) return fail(Errc::busy, "another server is packing");
    edit.work.abandon_draft();
    edit.work.draft = id_ = context_.ports().random.between(1, UINT64_MAX);
    edit.work.since = context_.now();
    edit.work.joining = joining;
    return {};
  }));
}

// One that has no place by now gets none before our switch, since ours is the only draft.
Result<void> PackWriter::gather_loose(std::span<const BlobLabel> blobs, std::vector<PackEntry>& entries) {
  std::vector<Blob> wanted;
  wanted.reserve(blobs.size());
  for (const BlobLabel& label : blobs) wanted.push_back(label.blob);
  std::vector<Result<BlobReader>> readers = BlobReader::open(context_.store(), account_, wanted);
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    Result<BlobReader> reader = std::move(readers[i]);
    PackEntry entry{.label = blobs[i]};
    const auto keep = [&entry](std::string_view piece) { return !entry.bytes.append(piece).empty(); };
    const Result<void> read = reader ? reader->read({0, reader->size()}, keep) : without_value(reader);
    Result<std::string> summary =
        read ? with_current_preview(entry.bytes, reader->stored_summary()) : std::unexpected(read.error());
    TRY(tolerate(Errc::corrupt, summary));
    if (!summary) unread_.push_back(blobs[i].blob.id);
    if (!summary || !reader->is_surely_loose()) continue;
    entry.summary = *std::move(summary);
    entries.push_back(std::move(entry));
  }
  return sleep_for(0s);
}

Result<void> PackWriter::gather_packed(const PackRecord& source, std::vector<PackEntry>& entries) {
  const Result<std::string> read = read_pack(context_.store(), account_, page_, source.id);
  if (!read) return tolerate(Errc::corrupt, read);
  const std::string_view pack = *read;
  std::vector<PlacedEntry> found = TRY(offload([&] { return parse_pack(source.id, pack); }));
  if (sound_blocks(source.id, pack).bytes < pack.size()) TRY(add_those_without_entry(source.id, pack, found));
  std::vector<Result<std::optional<PackPlace>>> places =
      look_up_places(context_.store(), account_, blobs_in(found));
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (TRY(std::move(places[i])).value_or(PackPlace()).pack != source.id) continue;
    PlacedEntry& it = found[i];
    if (!it.place.own.lengths.empty()) {
      Result<std::string> bytes = offload([&] { return own_bytes(pack, it.place); });
      TRY(tolerate(Errc::corrupt, bytes));
      if (!bytes) continue;
      it.entry.bytes = *std::move(bytes);
    }
    entries.push_back(std::move(it.entry));
  }
  return sleep_for(0s);
}

// A large blob outlasts the block with its entry. It gets a new label, and no summary.
Result<void> PackWriter::add_those_without_entry(PackId source, std::string_view pack,
                                                 std::vector<PlacedEntry>& found) {
  std::map<BlobId, PackId> missing = TRY(read_packed_page(context_, account_, page_, true)).places;
  for (const PlacedEntry& it : found) missing.erase(it.entry.label.blob.id);
  for (const auto& [id, its_pack] : missing) {
    if (its_pack != source) continue;
    Blob blob{.id = id, .chunk_bytes = context_.limits().chunk_bytes, .page = page_};
    const PackPlace place =
        TRY(look_up_places(context_.store(), account_, {&blob, 1}).front()).value_or(PackPlace());
    blob.size = own_bytes(pack, place).value_or("").size();
    if (blob.size > 0) found.push_back({{.label = {blob, {}, wire::DateTime::at(context_.now())}}, place});
  }
  return {};
}

Result<PackWork> PackWriter::switch_over(std::span<const PlacedEntry> entries,
                                         std::span<const PackRecord> sources, bool is_quick) {
  const std::vector<Blob> moving = sources.empty() ? std::vector<Blob>() : blobs_in(entries);
  return PackEdit::apply(context_, account_, page_, moving, [&](PackEdit& edit) -> Result<void> {
    if (edit.work.draft != id_) {
      faults::probe<"mail.packer_is_overtaken">();
      return fail(Errc::busy, "another packer has taken over");
    }
    PackRecord pack{.id = id_, .since = context_.now(), .is_quick = is_quick};
    for (const PlacedEntry& entry : entries) {
      pack.count_in(entry);
      if (TRY(move_place(edit, entry, sources))) pack.count_as_live(entry.place);
    }
    outcome_ = {pack.live_blobs};
    for (const BlobId& blob : unread_)
      outcome_.unreadable += edit.work.joining.count(blob);  // Else it was released.
    for (const PackRecord& source : sources) {
      pack.since = std::min(pack.since, source.since);
      std::optional<PackRecord> left = TRY(edit.draft.find<PackRecord>(pack_key(source.id)));
      if (!left) continue;
      faults::probe<"mail.pack_is_damaged">();
      left->is_damaged = true;
      outcome_.unreadable += left->live_blobs;
      edit.draft.put(pack_key(source.id), *left);
    }
    if (pack.live_blobs > 0) {
      edit.draft.assume(pack_key(id_), false);
      edit.draft.put(pack_key(id_), pack);
      edit.work.draft = 0;
    }
    edit.work.abandon_draft();
    return {};
  });
}

// False for a blob that has been released meanwhile.
Result<bool> PackWriter::move_place(PackEdit& edit, const PlacedEntry& entry,
                                    std::span<const PackRecord> sources) {
  const Blob& blob = entry.entry.label.blob;
  const std::string key = place_key(blob.id);
  if (sources.empty()) {
    if (!edit.work.joining.contains(blob.id)) return false;
    edit.draft.assume(key, false);
    edit.work.loose.push_back(blob);
  } else {
    const std::optional<PackPlace> old = TRY(edit.draft.find<PackPlace>(key));
    if (!old) return false;
    TRY(edit.take_place_away(blob.id, *old));
  }
  edit.draft.put_uncached(key, entry.place);
  return true;
}

// Through the page, since a switch that has failed may have landed all the same.
Result<void> PackWriter::give_up() {
  const FreeingSpace freeing;
  const PackWork left =
      TRY(PackEdit::apply(context_, account_, page_, {}, [this](PackEdit& edit) -> Result<void> {
        if (edit.work.draft == id_) edit.work.abandon_draft();
        if (!TRY(edit.draft.find<PackRecord>(pack_key(id_)))) edit.work.spent.insert(id_);
        return {};
      }));
  return clear_pack_work(context_, account_, page_, left);
}

Result<std::vector<PlacedEntry>> write_pack(Context& context, const AccountId& account, std::uint32_t page,
                                            PackId id, std::span<const PackEntry> entries, bool is_quick) {
  if (entries.empty()) return {};
  WriteOp op{.object = pack_object(account, page, id), .durability = Durability::deferred};
  const std::uint32_t block_bytes = context.limits().block_bytes;
  std::vector<PlacedEntry> placed = TRY(offload([&] {
    return parse_pack(
        id, op.data.emplace(build_pack(id, entries, block_bytes, is_quick ? quick_level : lasting_level)));
  }));
  INVARIANT(placed.size() == entries.size());
  TRY(context.store().write_one(op));
  return placed;
}

}  // namespace restante::mail
