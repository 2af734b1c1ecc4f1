#pragma once

#include "core/index/commit_protocol.h"
#include "core/index/directory_storage.h"
#include "core/index/snapshot.h"
#include "core/index/writer.h"
#include "tests/support/simulate.h"

namespace restante::index {

inline const Schema one_field{.fields = {{.name = "words", .flags = Field::indexed}}};

// Documents with numbers for ids, each with the terms "all" and "nNUMBER".
inline Result<void> add_numbers(Writer& writer, int first, int count) {
  SegmentBuilder documents;
  for (int number = first; number < first + count; ++number) {
    documents.add_term(0, "all");
    documents.add_term(0, fmt::format("n{}", number));
    documents.end_document(std::to_string(number));
  }
  return writer.add(documents);
}

inline Result<std::set<std::string>> ids_with(const Snapshot& snapshot, const Pattern& pattern) {
  std::set<std::string> ids;
  for (const Segment& segment : snapshot.commit().segments) {
    SegmentReader reader = snapshot.read(segment);
    Bitmap docs = TRY(reader.find(0, pattern));
    docs -= TRY(reader.deleted());
    for (const Doc doc : docs.list()) ids.emplace(TRY(reader.id_of(doc)));
  }
  return ids;
}

}  // namespace restante::index
