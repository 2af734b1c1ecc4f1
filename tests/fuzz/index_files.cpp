// Each target also wraps its input in true checksums, or the fuzzer would get no further than those.

#include "core/index/commit_protocol.h"
#include "core/index/merge.h"
#include "core/index/object_storage.h"
#include "core/index/segment_reader.h"
#include "core/search/coverage.h"
#include "core/search/mail_schema.h"
#include "sim/process.h"
#include "sim/world.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

Result<void> check_schema(std::string_view bytes) {
  const Result<index::Schema> schema = index::parse_schema("", bytes);
  if (!schema) return {};
  (void)search::preparation_of(*schema);
  if (index::parse_schema("", TRY(serialize(*schema))) != *schema)
    return fail(Errc::corrupt, "the schema does not come back");
  return {};
}

Result<void> check_commit(std::string_view bytes) {
  const Result<index::Commit> commit = index::parse_commit("", bytes);
  if (!commit) return {};
  (void)search::Coverage::of(*commit);
  (void)search::Applied::of(*commit);
  if (serialize(*commit) != bytes) return fail(Errc::corrupt, "the commit is written back differently");
  return check_schema(commit->schema);
}

// For each part in turn, a counted string. After a 0 it is the part's body, and else pairs of a key and a
// block.
Result<std::vector<index::PartFile>> write_parts(index::SegmentOutput& output, codec::Reader& input) {
  for (const index::Codec& codec : index::all_codecs()) {
    const std::string_view given = input.counted();
    if (given.starts_with('\0')) {
      index::SegmentOutput::Part part(output, codec);
      TRY(part.append(given.substr(1)));
      TRY(part.close());
      continue;
    }
    index::BlockWriter blocks(output, codec);
    for (codec::Reader pairs(given); pairs.has_more();) {
      const std::string_view key = pairs.counted();
      TRY(blocks.add(key, pairs.counted()));
    }
    TRY(blocks.close());
  }
  return output.finish();
}

Result<void> read_all(index::Storage& storage, const index::Segment& segment) {
  index::SegmentReader reader(storage, nullptr, segment);
  const auto passes = [](const auto& result) { return tolerate(Errc::corrupt, result); };
  TRY(passes(reader.deleted()));
  for (const index::Pattern& pattern : {index::Pattern{"a"}, {"b", true}, {"ab", true, true}, {}})
    TRY(passes(reader.find(0, pattern)));
  for (auto doc = static_cast<index::Doc>(segment.documents); doc-- > 0;) {
    TRY(passes(reader.id_of(doc)));
    TRY(passes(reader.stored_of(doc)));
    TRY(passes(reader.length_of(doc, 1)));
  }
  const index::Tuning tuning;
  index::SegmentOutput merged(storage, tuning, "merged", index::SegmentOutput::Files::plain);
  return passes(merge(storage, std::vector{segment, segment}, merged));
}

}  // namespace

Result<void> commit(std::string_view input) {
  TRY(check_schema(input));
  TRY(check_commit(input));
  for (std::uint32_t version = 1; version <= index::commit_type.version; ++version)
    TRY(check_commit(index::frame({index::commit_type.magic, version}, input)));
  return {};
}

Result<void> segment(std::string_view input) {
  return sim::World({}).run([&](sim::Process& self) -> Result<void> {
    index::ObjectStorage storage(self.rados(), self.ports().random, {Pool::index, "space", "index"}, 256);
    codec::Reader given(input);
    index::Segment segment{"s", given.fixed<std::uint8_t>() % 16U, given.fixed<std::uint8_t>() % 2U};
    const index::Tuning tuning{.pack_bytes = 512};
    index::SegmentOutput output(storage, tuning, segment.name, index::SegmentOutput::Files::packed);
    segment.files = TRY(write_parts(output, given));
    TRY(verify_files(storage, {.segments = {segment}}));
    return read_all(storage, segment);
  });
}

}  // namespace restante::fuzz
