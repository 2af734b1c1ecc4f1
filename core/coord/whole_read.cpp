#include "core/coord/whole_read.h"

#include "faults/faults.h"

namespace restante::coord {
namespace {

constexpr int max_reads = 8;

// Where a scan can be cut into parts that each fit a page, and still do after some more keys have come.
using Landmarks = std::vector<std::string>;

Landmarks landmarks_in(const Page& all, std::size_t page_size) {
  Landmarks landmarks;
  const std::size_t step = std::max(page_size * 3 / 4, 1UZ);
  for (std::size_t count = 0; const auto& [key, value] : all.entries) {
    if (++count % step == 0) landmarks.push_back(key);
  }
  return landmarks;
}

// Returns whether the object has stayed the same meanwhile.
Result<bool> read_further_pages(ObjectStore& store, const ReadOp& op, ObjectView& view) {
  bool is_same = true;
  for (std::size_t i = 0; i < op.scans.size(); ++i) {
    for (Page& page = view.pages[i]; page.more;) {
      Scan scan = op.scans[i];
      scan.after = page.entries.rbegin()->first;
      ObjectView next =
          TRY(store.read_one({.object = op.object, .scans = {scan}, .durability = op.durability}));
      is_same = is_same && next.version == view.version;
      page.entries.merge(next.pages.front().entries);
      page.more = next.pages.front().more;
    }
  }
  return is_same;
}

// All pages in one operation, which no write can come between. Errc::conflict if they leave a gap.
Result<ObjectView> read_at_once(ObjectStore& store, const ReadOp& op,
                                const std::vector<Landmarks>& landmarks) {
  ReadOp parts = op;
  for (std::size_t i = 0; i < op.scans.size(); ++i) {
    for (const std::string& after : landmarks[i]) parts.scans.emplace_back(op.scans[i]).after = after;
  }
  ObjectView view = TRY(store.read_one(parts));
  for (std::size_t i = 0, part = op.scans.size(); i < op.scans.size(); ++i) {
    Page& page = view.pages[i];
    for (const std::string& after : landmarks[i]) {
      if (page.more && page.entries.rbegin()->first < after) return fail(Errc::conflict);
      page.more = page.more && view.pages[part].more;
      page.entries.merge(view.pages[part++].entries);
    }
    if (page.more) return fail(Errc::conflict);
  }
  view.pages.resize(op.scans.size());
  return view;
}

Result<ObjectView> read_pages(ObjectStore& store, const ReadOp& op) {
  ObjectView view = TRY(store.read_one(op));
  std::size_t page_size = object_limits::page_entries;
  for (const Page& page : view.pages) {
    if (page.more) page_size = std::min(page_size, page.entries.size());
  }
  if (TRY(read_further_pages(store, op, view))) return view;

  std::vector<Landmarks> landmarks;
  for (const Page& page : std::exchange(view.pages, {})) landmarks.push_back(landmarks_in(page, page_size));
  return read_at_once(store, op, landmarks);
}

ReadOp with_short_pages(ReadOp op) {
  for (Scan& scan : op.scans) scan.limit = 2;
  return op;
}

}  // namespace

Result<ObjectView> read_whole(ObjectStore& store, const ReadOp& op) {
  for (int attempt = 0; attempt < max_reads; ++attempt) {
    Result<ObjectView> view = faults::fires<"coord.short_pages">() ? read_pages(store, with_short_pages(op))
                                                                   : read_pages(store, op);
    if (!failed_with(view, Errc::conflict)) return view;
  }
  return fail(Errc::busy, op.object.name + " keeps changing");
}

}  // namespace restante::coord
