#include "core/index/merge.h"

#include <deque>

#include "core/index/segment_reader.h"

namespace restante::index {
namespace {

constexpr Doc dropped = UINT32_MAX;
using Renumbering = std::vector<Doc>;

struct TermSource {
  auto key() const { return std::pair(terms.field(), terms.term()); }

  TermReader terms;
  const Renumbering* docs;
};

Result<void> merge_terms(std::vector<TermSource> sources, SegmentOutput& output) {
  TermWriter writer(output);
  PostingsWriter postings;
  std::string term;
  while (!sources.empty()) {
    const auto lowest = std::ranges::min_element(sources, {}, &TermSource::key)->key();
    const std::pair<FieldId, std::string_view> key(lowest.first, term = lowest.second);
    postings.clear();
    for (auto source = sources.begin(); source != sources.end();) {
      bool goes_on = true;
      if (source->key() == key) {
        TRY(source->terms.for_each_posting([&, &docs = *source->docs](Doc doc, std::uint32_t count) {
          if (docs[doc] != dropped) postings.add(docs[doc], count);
        }));
        goes_on = TRY(source->terms.next());
      }
      source = goes_on ? source + 1 : sources.erase(source);
    }
    if (!postings.bytes().empty()) TRY(writer.add(key.first, term, postings));
  }
  return writer.close();
}

Result<void> merge_column(Storage& storage, std::span<const Segment> sources,
                          std::span<const Renumbering> docs, const Codec& codec, SegmentOutput& output) {
  ColumnWriter writer(output, codec);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    SegmentFiles files(storage, nullptr);
    ColumnReader reader(files, sources[i], codec);
    for (Doc doc = 0; doc < docs[i].size(); ++doc) {
      if (docs[i][doc] != dropped) TRY(writer.add(TRY(reader.get(doc))));
    }
  }
  return writer.close();
}

}  // namespace

std::vector<std::size_t> pick_merge(std::span<const Segment> segments, const Tuning& tuning, bool is_eager) {
  std::vector<std::pair<std::uint64_t, std::size_t>> by_size;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Segment& it = segments[i];
    if (3 * it.deleted > it.documents) return {i};
    if (it.documents > 0)
      by_size.emplace_back(std::max(it.bytes() / it.documents * it.live(), tuning.smallest_tier_bytes), i);
  }
  std::ranges::sort(by_size);
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t documents = 0;
  for (std::size_t i = 0; i < std::min(by_size.size(), tuning.merge_width); ++i) {
    documents += segments[by_size[i].second].live();
    if (documents > tuning.merged_documents) break;
    if (by_size[i].first <= 2 * bytes || (is_eager && i > 0)) count = i + 1;
    bytes += by_size[i].first;
  }
  std::vector<std::size_t> picked(count);
  for (std::size_t i = 0; i < count; ++i) picked[i] = by_size[i].second;
  std::ranges::sort(picked);
  return picked;
}

Result<std::uint64_t> merge(Storage& storage, std::span<const Segment> sources, SegmentOutput& output) {
  std::vector<Renumbering> docs;
  Doc documents = 0;
  for (const Segment& source : sources) {
    const Bitmap deleted = TRY(SegmentReader(storage, nullptr, source).deleted());
    Renumbering& own = docs.emplace_back(source.documents);
    for (Doc doc = 0; doc < own.size(); ++doc) own[doc] = deleted.contains(doc) ? dropped : documents++;
  }
  for (const Codec* codec : {&ids_codec, &lengths_codec, &stored_codec})
    TRY(merge_column(storage, sources, docs, *codec, output));

  std::deque<SegmentFiles> files;
  std::vector<TermSource> terms;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    TermReader reader = TRY(TermReader::open(files.emplace_back(storage, nullptr), sources[i]));
    if (TRY(reader.next())) terms.push_back({std::move(reader), &docs[i]});
  }
  TRY(merge_terms(std::move(terms), output));
  return documents;
}

}  // namespace restante::index
