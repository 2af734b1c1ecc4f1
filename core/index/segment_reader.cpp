#include "core/index/segment_reader.h"

namespace restante::index {

SegmentReader::SegmentReader(Storage& storage, Cache* cache, const Segment& segment)
    : segment_(segment),
      files_(storage, cache),
      ids_(files_, segment, ids_codec),
      lengths_(files_, segment, lengths_codec),
      stored_(files_, segment, stored_codec) {}

Result<TermReader*> SegmentReader::terms() {
  if (!terms_) terms_ = TRY(TermReader::open(files_, segment_));
  return &*terms_;
}

Result<Bitmap> SegmentReader::find(FieldId field, const Pattern& pattern) {
  TermReader& reader = *TRY(terms());
  Bitmap docs(segment_.documents);
  for (reader.restrict_to(field, pattern); TRY(reader.next());) {
    TRY(reader.for_each_posting([&](Doc doc, std::uint32_t /*count*/) { docs.add(doc); }));
  }
  return docs;
}

Result<Bitmap> SegmentReader::deleted() {
  Bitmap docs(segment_.documents);
  if (segment_.deleted == 0) return docs;
  ColumnReader column(files_, segment_, deletes_codec);
  const std::string_view bytes = TRY(column.get(0));
  if (bytes.size() != docs.bytes().size()) return column.damage();
  docs = Bitmap::full(segment_.documents);
  docs &= Bitmap(std::string(bytes));
  if (docs.list().size() != segment_.deleted) return column.damage();
  return docs;
}

Result<std::vector<SegmentReader::StoredValue>> SegmentReader::stored_of(Doc doc) {
  std::vector<StoredValue> values;
  codec::Reader in(TRY(stored_.get(doc)));
  while (in.has_more()) {
    const auto field = static_cast<FieldId>(in.varint());
    values.emplace_back(field, in.counted());
  }
  if (!in.is_intact()) return stored_.damage();
  return values;
}

Result<std::uint64_t> SegmentReader::length_of(Doc doc, FieldId field) {
  codec::Reader in(TRY(lengths_.get(doc)));
  for (; field > 0; --field) in.varint();
  return in.varint();  // Fields past the record's end are empty.
}

}  // namespace restante::index
