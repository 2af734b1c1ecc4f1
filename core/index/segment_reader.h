#pragma once

#include "core/index/terms.h"

namespace restante::index {

// One segment, of which it reads only what it is asked for. It holds a piece of each file that it has read,
// so keep it briefly. Damage is Errc::corrupt, and names the file.
class SegmentReader : Pinned {
 public:
  using StoredValue = std::pair<FieldId, std::string_view>;

  SegmentReader(Storage& storage, Cache* cache, const Segment& segment);

  const Segment& segment() const { return segment_; }

  // Both include deleted documents. There is one TermReader, which find() moves too.
  Result<TermReader*> terms();
  Result<Bitmap> find(FieldId field, const Pattern& pattern);
  Result<Bitmap> deleted();

  // Quickest for rising documents. Each answer lasts until the next call of its function.
  Result<std::string_view> id_of(Doc doc) { return ids_.get(doc); }
  Result<std::vector<StoredValue>> stored_of(Doc doc);
  Result<std::uint64_t> length_of(Doc doc, FieldId field);  // In terms.

 private:
  const Segment& segment_;
  SegmentFiles files_;
  std::optional<TermReader> terms_;
  ColumnReader ids_;
  ColumnReader lengths_;
  ColumnReader stored_;
};

}  // namespace restante::index
