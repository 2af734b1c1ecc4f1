#include "core/coord/tallied_read.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/codec/seal.h"
#include "core/coord/whole_read.h"

namespace restante::coord {
namespace {

// The answer to a read that also asked for the revision.
class TalliedView {
 public:
  TalliedView(const ReadOp& op, const Shape& shape, ObjectView& view) : op_(op), shape_(shape), view_(view) {}

  // Returns the scans that it would need to decide. Without any, the view has its damaged values.
  Result<std::vector<Scan>> judge() {
    const auto stored = view_.keys.extract(shape_.revision_key);
    if (!stored) return judge_without_revision();
    if (op_.scans.empty() && view_.keys.size() + 1 == op_.keys.size()) return {};  // Nothing is absent.
    Result<Revision> revision = codec::decode<Revision>(stored.mapped());
    TRY(tolerate(Errc::corrupt, revision));
    if (!revision) return doubt_all();
    if (!revision->tally) return {};
    tally_ = *std::move(revision->tally);

    Tally found = tally_of(view_.keys, shape_);
    for (std::size_t i = 0; i < op_.scans.size(); ++i) judge_scan(op_.scans[i], view_.pages[i], found);
    std::set<std::string> wanted;
    for (const std::string& key : op_.keys) {
      if (key == shape_.revision_key || view_.keys.contains(key)) continue;
      const std::string_view bucket = shape_.bucket_of(key);
      const Absence absence = judge_absence(key, count_in(tally_, bucket), count_in(found, bucket));
      if (absence == Absence::unknown && !is_scanned(bucket)) wanted.emplace(bucket);
      if (absence != Absence::proven) view_.keys[key] = codec::as_damaged("");
    }
    std::vector<Scan> scans;
    scans.reserve(wanted.size());
    for (const std::string& bucket : wanted) scans.push_back({.prefix = bucket});
    return scans;
  }

 private:
  bool covers_buckets(const Scan& scan) const {
    return scan.after.empty() && scan.prefix.size() <= shape_.bucket_bytes;
  }

  bool is_scanned(std::string_view bucket) const {
    return std::ranges::any_of(
        op_.scans, [&](const Scan& it) { return covers_buckets(it) && bucket.starts_with(it.prefix); });
  }

  void judge_scan(const Scan& scan, Page& page, Tally& found) {
    page.entries.erase(shape_.revision_key);
    if (!covers_buckets(scan)) return;
    Tally here = tally_of(page.entries, shape_);
    const auto first = tally_.lower_bound(scan.prefix);
    const auto end =
        std::find_if(first, tally_.end(), [&](const auto& it) { return !it.first.starts_with(scan.prefix); });
    if (!std::equal(first, end, here.begin(), here.end())) doubt(scan, page);
    for (auto& [bucket, count] : here) found.insert_or_assign(bucket, count);
  }

  // Only an object without any key has no revision.
  Result<std::vector<Scan>> judge_without_revision() {
    const auto has_keys = [](const Page& page) { return !page.entries.empty(); };
    if (!view_.keys.empty() || std::ranges::any_of(view_.pages, has_keys)) return doubt_all();
    if (is_scanned("")) return fail(Errc::not_found);
    return std::vector{Scan()};
  }

  std::vector<Scan> doubt_all() {
    for (const std::string& key : op_.keys) {
      if (key != shape_.revision_key) view_.keys.try_emplace(key, codec::as_damaged(""));
    }
    for (std::size_t i = 0; i < op_.scans.size(); ++i) doubt(op_.scans[i], view_.pages[i]);
    return {};
  }

  static void doubt(const Scan& scan, Page& page) { page.entries[scan.prefix + "?"] = codec::as_damaged(""); }

  const ReadOp& op_;
  const Shape& shape_;
  ObjectView& view_;
  Tally tally_;
};

std::unexpected<Error> flaw_of(const ObjectId& object, std::string_view what) {
  return fail(Errc::corrupt, fmt::format("{}/{} {}", object.space, object.name, what));
}

std::set<std::string> buckets_that_differ(const Tally& one, const Tally& other) {
  std::set<std::string> buckets;
  for (const Tally* side : {&one, &other}) {
    for (const auto& [bucket, count] : *side) {
      if (count_in(one, bucket) != count_in(other, bucket)) buckets.insert(bucket);
    }
  }
  return buckets;
}

}  // namespace

Result<ObjectView> read_tallied(ObjectStore& store, ReadOp op, const Shape& shape,
                                const std::function<bool(const ObjectView&)>& is_enough) {
  const std::size_t scans = op.scans.size();
  op.keys.emplace_back(shape.revision_key);
  // Each further round scans one more of the keys' buckets, so there is an end.
  for (;;) {
    ObjectView view = TRY(read_whole(store, op));
    const std::vector<Scan> wanted = TRY(TalliedView(op, shape, view).judge());
    view.pages.resize(scans);
    if (wanted.empty() || (is_enough && is_enough(view))) return view;
    op.scans.insert(op.scans.end(), wanted.begin(), wanted.end());
  }
}

Result<void> inspect(ObjectStore& store, const ObjectId& object, const Shape& shape) {
  ReadOp op{.object = object, .keys = {shape.revision_key}, .scans = {Scan()}};
  Tally found;
  std::optional<Tally> expected;
  std::set<std::string> changing;
  for (bool has_more = true; has_more;) {
    const ObjectView view = TRY(store.read_one(op));
    const Page& page = view.pages.front();
    if (view.keys.empty())
      return page.entries.empty() ? fail(Errc::not_found) : flaw_of(object, "has lost its revision");
    for (const auto& [key, value] : page.entries) {
      if (codec::is_damaged(value))
        return flaw_of(object, fmt::format("has a damaged value under {:?}", key));
      if (key != shape.revision_key) found[std::string(shape.bucket_of(key))].add(key);
      op.scans.front().after = key;
    }
    const std::optional<Tally> now = TRY(codec::decode<Revision>(view.keys.begin()->second)).tally;
    if (!now) return {};
    if (!expected) expected = now;
    changing.merge(buckets_that_differ(*expected, *now));
    has_more = page.more;
  }
  for (const std::string& bucket : buckets_that_differ(*expected, found)) {
    if (!changing.contains(bucket))
      return flaw_of(object, fmt::format("has lost a key that begins with {:?}", bucket));
  }
  return {};
}

}  // namespace restante::coord
