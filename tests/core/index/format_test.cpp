// The expected bytes are spelt out from docs/internals/index-format.md, and not made by the code under test.

#include "core/codec/bytes.h"
#include "core/index/commit.h"
#include "core/index/schema.h"
#include "sim/seeded_random.h"
#include "tests/support/results.h"

namespace restante::index {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string framed(const std::string& magic, char version, const std::string& body) {
  std::string bytes = magic + version + "\0\0\0"s + body + "OIXF\1\0\0\0"s;
  codec::put_fixed(bytes, codec::crc32c(bytes));
  return bytes;
}

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

// Generation 1 and next segment 2.
std::string commit_file(char version, const std::string& rest) {
  return framed("OIXC", version, "\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"s + rest);
}

std::string file_entry(const std::string& name, const std::string& codec = "restante.ids",
                       char codec_version = 1) {
  return counted("ids") + counted(name) + counted(codec) + codec_version + "\x80\1\4\3\2\1";
}

// Five documents, of which one is deleted.
std::string segment_entry(const std::string& name, const std::vector<std::string>& files) {
  std::string bytes = counted(name) + "\5\1\1" + static_cast<char>(files.size());
  for (const std::string& file : files) bytes += file;
  return bytes;
}

const std::string bare = "\0\0\0"s;  // No position, schema or user data.

std::string complaint_about(const std::string& bytes) { return outcome(parse_commit("file", bytes)); }

TEST(Frame, UsesCrc32cAndJudgesTheVersionLast) {
  EXPECT_EQ(codec::crc32c("6789", codec::crc32c("12345")), 0xE3069283);
  const std::string newer = framed("OIXC", 4, "body");
  EXPECT_FAILS(Errc::unsupported, unframe("file", commit_type, newer));
  for (std::size_t i = 0; i < newer.size(); ++i) {
    std::string damaged = newer;
    damaged[i] ^= 0x10;
    EXPECT_FAILS(Errc::corrupt, unframe("file", commit_type, damaged)) << i;
    EXPECT_FAILS(Errc::corrupt, unframe("file", commit_type, newer.substr(0, i))) << i;
  }
  EXPECT_FAILS(Errc::corrupt, unframe("file", commit_type, framed("OIXC", 0, "")));
}

TEST(Frame, NamesTheFirstOfSeveralFaults) {
  std::string bytes = framed("OIXC", 4, "");
  for (const auto& [place, why] : {std::pair(19UZ, "fails its checksum"),
                                   {12, "algorithm"},
                                   {8, "footer magic"},
                                   {0, "magic is not OIXC"}}) {
    bytes[place] ^= 1;
    EXPECT_THAT(outcome(unframe("file", commit_type, bytes)), HasSubstr(why));
  }
}

TEST(Commit, HasTheLayoutOfEachVersion) {
  const Segment plain{"s", 5, 1, 1, {{"ids", "f", "restante.ids", 1, 128, 0x01020304}}};
  Commit commit{1, 2, "\xff", "", {{"a", "b"}}, 0, {plain}};
  const std::string head = "\1\xff\0\1\1a\1b"s;
  const auto expect = [&](char version, const std::string& rest) {
    EXPECT_EQ(serialize(commit), commit_file(version, head + rest));
    EXPECT_EQ(parse_commit("commit-0000000000000001.oic", commit_file(version, head + rest)), commit);
  };
  expect(1, '\1' + segment_entry("s", {file_entry("f")}));
  commit.epoch = 7;
  commit.pending = {"", {{{"t", 5, 1, 1, {}, 8}, "s", 1}}};
  const std::string pending = "\1\0\1"s + segment_entry("t", {}) + "\x08\1s\1";
  expect(2, "\7\1" + segment_entry("s", {file_entry("f")}) + '\0' + pending);
  commit.segments[0].files[0].offset = 8;
  expect(3, "\7\1" + segment_entry("s", {file_entry("f") + '\x08'}) + '\0' + pending);
}

TEST(Commit, IsRefusedForEachBrokenRule) {
  const std::string s = segment_entry("s", {});
  const auto packed = [](const std::vector<std::string>& files) {
    return commit_file(3, bare + "\0\1"s + segment_entry("s", files) + "\0\0"s);
  };
  const auto rebuilding = [&](const std::string& rebuilt) {
    return commit_file(2, bare + "\0\1"s + s + "\0\1\0"s + rebuilt);
  };
  const std::vector<std::pair<std::string, const char*>> cases{
      {framed("OIXC", 1, std::string(16, '\0') + bare + '\0'), "generation is 0"},
      {commit_file(1, bare), "ends early"},
      {commit_file(1, bare + "\0\0"s), "past its end"},
      {commit_file(1, bare + "\x80\0"s), "varint"},
      {commit_file(1, bare + std::string(9, '\x80') + '\2'), "varint"},
      {commit_file(1, "\x81\x08" + std::string(1025, 'x') + bare), "position is too long"},
      {commit_file(1, "\0\x81\x80\x80\2"s + std::string((4 << 20) + 1, 'x') + "\0\0"s), "schema is too long"},
      {commit_file(1, "\0\1x\0\0"s), "schema has no header"},
      {commit_file(1, "\0\0\x81\x08"s), "too much user data"},
      {commit_file(1, "\0\0\2\1b\0\1a\0\0"s), "out of order"},
      {commit_file(1, "\0\0\2\1a\0\1a\0\0"s), "out of order"},
      {commit_file(1, "\0\0\1\2\xc0\x80\0\0"s), "not UTF-8"},
      {commit_file(1, "\0\0\1\3\xed\xa0\x80\0\0"s), "not UTF-8"},
      {commit_file(1, bare + "\xa1\x8d\6"), "too many segments"},
      {commit_file(1, bare + "\1\1s\0\0\0\x81\x08"s), "too many files"},
      {commit_file(1, bare + "\1\1s\1\2\1\0"s), "more deletions"},
      {commit_file(1, bare + '\2' + s + s), "name is empty or taken"},
      {commit_file(1, bare + '\1' + segment_entry("s", {file_entry("../f")})), "name is not valid"},
      {commit_file(1, bare + '\1' + segment_entry("s", {file_entry("f"), file_entry("f")})), "listed twice"},
      {commit_file(
           1, bare + '\2' + segment_entry("s", {file_entry("f")}) + segment_entry("t", {file_entry("f")})),
       "listed twice"},
      {commit_file(2, bare + "\0\0\0"s), "canonical"},
      {commit_file(2, bare + "\1\0\2"s), "pending flag"},
      {commit_file(2, bare + "\1\1" + s + "\2\0"s), "later epoch"},
      {packed({file_entry("f") + '\0'}), "canonical"},
      {packed({file_entry("f") + '\7'}), "header of its pack"},
      {packed({file_entry("f") + '\x08', file_entry("f") + '\x08'}), "listed twice"},
      {packed({file_entry("f") + '\x08', file_entry("f") + '\0'}), "listed twice"},
      {rebuilding('\1' + s + "\1\1s\0"s), "name is empty or taken"},
      {rebuilding('\1' + segment_entry("t", {}) + "\2\1s\0"s), "next epoch"},
      {rebuilding('\1' + segment_entry("t", {}) + "\1\1x\0"s), "source is unknown"},
      {rebuilding('\2' + segment_entry("t", {}) + "\1\1s\0"s + segment_entry("u", {}) + "\1\1s\0"s),
       "source is unknown or taken"}};
  for (const auto& [bytes, why] : cases)
    EXPECT_THAT(complaint_about(bytes), testing::AllOf(HasSubstr("file is corrupt"), HasSubstr(why)));
  EXPECT_OK(parse_commit("file", rebuilding("\0"s)));
  EXPECT_THAT(outcome(parse_commit("commit-0000000000000002.oic", commit_file(1, bare + '\0'))),
              HasSubstr("not that of its name"));
}

TEST(Commit, IsUnsupportedWithAnUnknownOrNewerCodec) {
  for (const std::string& file : {file_entry("f", "other"), file_entry("f", "restante.ids", 2)})
    EXPECT_THAT(complaint_about(commit_file(1, bare + '\1' + segment_entry("s", {file}))),
                HasSubstr("file is unsupported"));
}

TEST(Commit, ThatIsAcceptedIsWrittenBackToTheSameBytes) {
  const std::string body = "\1p\0\1\1a\1b\1\1"s + segment_entry("s", {file_entry("f") + '\x08'}) +
                           "\1\1\0\1"s + segment_entry("t", {}) + "\2\1s\1";
  sim::SeededRandom random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string changed = body;
    changed.replace(random.below(changed.size()), random.below(3),
                    std::string(random.below(3), static_cast<char>(random.below(2) * 127 + random.below(4))));
    const std::string bytes = commit_file(3, changed);
    const Result<Commit> commit = parse_commit("file", bytes);
    if (!commit) continue;
    ++accepted;
    EXPECT_EQ(serialize(*commit), bytes);
  }
  EXPECT_GT(accepted, 500);
}

const std::string json_field = "\1j\x0a\1\0\0\x80\x3f\0\1"s;
const std::string id_field = "\2id\2\2\0\0\x80\x3f\0\0"s;

TEST(Schema, HasTheLayoutOfEachVersion) {
  Schema schema{{{"j", FieldType::json, Field::indexed, 1, "", IndexOptions::docs},
                 {"id", FieldType::keyword, Field::stored}},
                "id"};
  const std::string fields = '\2' + json_field + id_field + "\2id";
  EXPECT_EQ(serialize(schema), "OIXS\1\0\0\0"s + fields);
  EXPECT_EQ(parse_schema("file", "OIXS\2\0\0\0"s + fields + "\1\x09\3???"), schema);
  schema.fields[1].derived_from = 0;
  schema.text = {.typos_on_numbers = false,
                 .prefixes = false,
                 .one_typo_from = 3,
                 .two_typos_from = 200,
                 .words_without_typos = {"w"},
                 .stop_words = {"s"},
                 .synonyms = {{{"a"}, {"b"}}}};
  const std::string newer =
      "OIXS\2\0\0\0"s + fields + "\2\1\3\1\1\0\2"s + counted("\6\3\xc8\1\1\1w\0\1\1s\1\1\1a\1\1b"s);
  EXPECT_EQ(serialize(schema), newer);
  EXPECT_EQ(parse_schema("file", newer), schema);
}

TEST(Schema, KeepsEveryTypeOfField) {
  Schema schema;
  for (std::uint8_t type = 1; type <= 10; ++type) {
    schema.fields.push_back(
        {std::to_string(type), FieldType{type}, Field::stored | Field::column, 0.5F * type});
    if (FieldType{type} == FieldType::vector) schema.fields.back().dimensions = 768;
  }
  EXPECT_EQ(parse_schema("file", serialize(schema).value()), schema);
}

TEST(Schema, IsRefusedForEachBrokenRule) {
  const std::string first = "OIXS\1\0\0\0"s;
  const std::string second = "OIXS\2\0\0\0\2"s + json_field + id_field + '\0';
  const std::vector<std::pair<std::string, const char*>> cases{
      {"OIXS\3\0\0\0"s, "is unsupported"},
      {first + "\x81\x20", "too many fields"},
      {first + '\2' + id_field + id_field + '\0', "one name"},
      {first + '\1' + json_field + "\1j", "identifier"},
      {first + "\1\1x\x0b\2\0\0\x80\x3f\0\0\0"s, "type is unknown"},
      {first + "\1\1x\1\x20\0\0\x80\x3f\0\0\0"s, "flags are unknown"},
      {first + "\1\1x\1\2\0\0\xc0\x7f\0\0\0"s, "boost"},
      {first + "\1\1x\1\2\0\0\x80\x3f\0\1\0"s, "not indexed"},
      {first + "\1\1x\3\1\0\0\x80\x3f\0\3\0"s, "without words"},
      {first + "\1\1x\x09\1\0\0\x80\x3f\0\0\0\0"s, "no dimensions"},
      {second + "\2\x09\0\x09\0"s, "sections are out of order"},
      {second + "\1\x09\5x", "ends early"},
      {second + "\1\1\1\0"s, "is empty"},
      {second + "\1\1\3\1\0\1"s, "derived field"},
      {second + "\1\2\7\0\5\4\0\0\0\0"s, "word sizes"},
      {second + "\1\2\7\x08\1\1\0\0\0\0"s, "flags of the text"}};
  for (const auto& [bytes, why] : cases) EXPECT_THAT(outcome(parse_schema("file", bytes)), HasSubstr(why));
  EXPECT_FAILS(Errc::invalid, serialize(Schema{.identifier = "missing"}));
}

}  // namespace
}  // namespace restante::index
