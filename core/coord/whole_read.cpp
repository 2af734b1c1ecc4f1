#include "core/coord/whole_read.h"

#include "faults/faults.h"

namespace restante::coord {
namespace {

constexpr int max_reads = 8;

Result<ObjectView> read_pages(ObjectStore& store, ReadOp op) {
  if (faults::fires<"coord.short_pages">()) {
    for (Scan& scan : op.scans) scan.limit = 2;
  }
  ObjectView view = TRY(store.read_one(op));
  for (std::size_t i = 0; i < op.scans.size(); ++i) {
    for (Page& page = view.pages[i]; page.more;) {
      Scan scan = op.scans[i];
      scan.after = page.entries.rbegin()->first;
      ObjectView next =
          TRY(store.read_one({.object = op.object, .scans = {scan}, .durability = op.durability}));
      if (next.version != view.version) return fail(Errc::conflict);
      page.entries.merge(next.pages.front().entries);
      page.more = next.pages.front().more;
    }
  }
  return view;
}

}  // namespace

Result<ObjectView> read_whole(ObjectStore& store, const ReadOp& op) {
  for (int attempt = 0; attempt < max_reads; ++attempt) {
    Result<ObjectView> view = read_pages(store, op);
    if (!failed_with(view, Errc::conflict)) return view;
  }
  return fail(Errc::busy, op.object.name + " keeps changing");
}

}  // namespace restante::coord
