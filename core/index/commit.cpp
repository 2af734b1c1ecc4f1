#include "core/index/commit.h"

#include <fmt/format.h>

#include <set>

#include "core/index/decoder.h"
#include "core/index/schema.h"
#include "io/text.h"

namespace restante::index {
namespace {

using codec::put_counted;
using codec::put_fixed;
using codec::put_varint;

constexpr std::string_view name_prefix = "commit-";
constexpr std::size_t max_position_bytes = 1024;
constexpr std::size_t max_schema_bytes = 4UZ << 20;
constexpr std::uint64_t max_user_data = 1024;
constexpr std::uint64_t max_segments = 100'000;
constexpr std::uint64_t max_files = 1024;

bool is_storage_name(std::string_view name) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= 255 && !name.starts_with('.') && std::ranges::all_of(name, is_plain);
}

void put_segment(std::string& out, const Segment& segment, std::uint32_t version) {
  put_counted(out, segment.name);
  for (const std::uint64_t number :
       {segment.documents, segment.deleted, segment.delete_generation, segment.files.size()})
    put_varint(out, number);
  for (const PartFile& file : segment.files) {
    for (const std::string* text : {&file.part, &file.name, &file.codec}) put_counted(out, *text);
    put_varint(out, file.codec_version);
    put_varint(out, file.length);
    put_fixed(out, file.checksum);
    if (version >= 3) put_varint(out, file.offset);
  }
  if (version >= 2) put_varint(out, segment.epoch);
}

class CommitReader {
 public:
  explicit CommitReader(const Unframed& framed) : in_(framed.body), version_(framed.version) {}

  Result<Commit> read(std::string_view file) {
    Commit commit;
    commit.generation = in_.fixed<std::uint64_t>();
    in_.require(commit.generation > 0, "its generation is 0");
    const std::string_view base_name = file.substr(file.rfind('/') + 1);
    in_.require(generation_of(base_name).value_or(commit.generation) == commit.generation,
                "its generation is not that of its name");
    commit.next_segment = in_.fixed<std::uint64_t>();
    commit.position = bytes(max_position_bytes, "its applied position is too long");
    commit.schema = bytes(max_schema_bytes, "its schema is too long");
    read_user_data(commit.user_data);
    if (version_ >= 2) commit.epoch = in_.varint();
    commit.segments = in_.list([&] { return read_segment(); }, max_segments, "it has too many segments");
    for (const Segment& segment : commit.segments)
      in_.require(segment.epoch <= commit.epoch, "a segment is of a later epoch");
    if (version_ >= 2) read_pending(commit);
    in_.require(commit.version() == version_, "an older version is its canonical form");
    TRY(in_.finish(file));
    return commit;
  }

 private:
  std::string bytes(std::size_t most, std::string_view complaint) {
    const std::string_view read = in_.counted();
    in_.require(read.size() <= most, complaint);
    return std::string(read);
  }

  void read_user_data(std::map<std::string, std::string>& data) {
    for (auto& [key, value] : in_.list([&] { return std::pair{in_.text(), in_.text()}; }, max_user_data,
                                       "it has too much user data")) {
      in_.require(data.empty() || data.rbegin()->first < key, "its user data is out of order");
      data.emplace(std::move(key), std::move(value));
    }
  }

  PartFile read_file() {
    PartFile file{in_.text(), in_.text(), in_.text(), in_.varint(), in_.varint(), in_.fixed<std::uint32_t>()};
    if (version_ >= 3) file.offset = in_.varint();
    in_.require(is_storage_name(file.name), "a file's name is not valid");
    in_.require(file.codec_version > 0, "a codec's version is 0");
    in_.require(file.offset == 0 || file.offset >= header_bytes, "a part begins in the header of its pack");
    return file;
  }

  Segment read_segment() {
    Segment segment{in_.text(), in_.varint(), in_.varint(), in_.varint()};
    in_.require(!segment.name.empty() && segment_names_.insert(segment.name).second,
                "a segment's name is empty or taken");
    in_.require(segment.deleted <= segment.documents, "a segment has more deletions than documents");
    segment.files = in_.list([&] { return read_file(); }, max_files, "a segment has too many files");
    if (version_ >= 2) segment.epoch = in_.varint();

    std::map<std::string, std::set<std::uint64_t>> offsets;
    for (const PartFile& file : segment.files)
      in_.require(offsets[file.name].insert(file.offset).second, "a file is listed twice");
    for (const auto& [name, places] : offsets) {
      in_.require(file_names_.insert(name).second && (places.size() == 1 || !places.contains(0)),
                  "a file is listed twice");
    }
    return segment;
  }

  void read_pending(Commit& commit) {
    const std::uint64_t flag = in_.varint();
    in_.require(flag <= 1, "its pending flag is neither 0 nor 1");
    if (flag != 1) return;
    std::map<std::string_view, std::uint64_t> sources;
    for (const Segment& segment : commit.segments) sources[segment.name] = segment.deleted;
    const auto read_rebuilt = [&] {
      Commit::Rebuilt rebuilt{read_segment(), in_.text(), in_.varint()};
      in_.require(rebuilt.segment.epoch > 0 && rebuilt.segment.epoch - 1 == commit.epoch,
                  "a rebuilt segment is not of the next epoch");
      const auto source = sources.extract(rebuilt.source);
      in_.require(!source.empty(), "a rebuilt segment's source is unknown or taken");
      in_.require(source.empty() || rebuilt.source_deleted <= source.mapped(),
                  "a rebuilt segment's source has lost deletions");
      return rebuilt;
    };
    commit.pending = {bytes(max_schema_bytes, "its pending schema is too long"),
                      in_.list(read_rebuilt, max_segments, "it has too many rebuilt segments")};
  }

  Decoder in_;
  std::uint32_t version_;
  std::set<std::string> segment_names_;
  std::set<std::string> file_names_;
};

Result<void> check_codec(std::string_view commit_file, const PartFile& file) {
  const Codec* codec = find_codec(file.codec);
  if (codec == nullptr || file.codec_version > codec->type.version) {
    return unsupported(commit_file, fmt::format("{} needs version {} of the codec {:?}", file.name,
                                                file.codec_version, file.codec));
  }
  if (!is_part_name(file.part)) return corrupt(commit_file, fmt::format("there is no part {:?}", file.part));
  return {};
}

}  // namespace

std::uint64_t Segment::bytes() const {
  std::uint64_t sum = 0;
  for (const PartFile& file : files) sum += file.length;
  return sum;
}

const PartFile* Segment::find(const Codec& codec) const {
  const auto found = std::ranges::find(files, codec.part, &PartFile::part);
  return found == files.end() ? nullptr : &*found;
}

std::vector<const PartFile*> Commit::files() const {
  std::vector<const PartFile*> all;
  const auto add = [&](const Segment& segment) {
    for (const PartFile& file : segment.files) all.push_back(&file);
  };
  std::ranges::for_each(segments, add);
  if (pending) std::ranges::for_each(pending->segments, add, &Rebuilt::segment);
  return all;
}

std::uint32_t Commit::version() const {
  if (std::ranges::any_of(files(), [](const PartFile* file) { return file->offset > 0; })) return 3;
  return epoch > 0 || pending || std::ranges::any_of(segments, [](const Segment& it) { return it.epoch > 0; })
             ? 2
             : 1;
}

std::string commit_name(std::uint64_t generation) {
  return fmt::format("{}{:016x}.oic", name_prefix, generation);
}

std::optional<std::uint64_t> generation_of(std::string_view name) {
  if (!name.starts_with(name_prefix)) return std::nullopt;
  const auto generation = parse_number<std::uint64_t>(name.substr(name_prefix.size(), 16), 16);
  return generation && commit_name(*generation) == name ? generation : std::nullopt;
}

Result<std::string> serialize(const Commit& commit) {
  const std::uint32_t version = commit.version();
  std::string out;
  put_fixed(out, commit.generation);
  put_fixed(out, commit.next_segment);
  put_counted(out, commit.position);
  put_counted(out, commit.schema);
  put_varint(out, commit.user_data.size());
  for (const auto& [key, value] : commit.user_data) {
    put_counted(out, key);
    put_counted(out, value);
  }
  if (version >= 2) put_varint(out, commit.epoch);
  put_varint(out, commit.segments.size());
  for (const Segment& segment : commit.segments) put_segment(out, segment, version);
  if (version >= 2) put_varint(out, commit.pending ? 1 : 0);
  if (commit.pending) {
    put_counted(out, commit.pending->schema);
    put_varint(out, commit.pending->segments.size());
    for (const Commit::Rebuilt& rebuilt : commit.pending->segments) {
      put_segment(out, rebuilt.segment, version);
      put_counted(out, rebuilt.source);
      put_varint(out, rebuilt.source_deleted);
    }
  }
  out = frame({commit_type.magic, version}, out);
  if (const Result<Commit> read = parse_commit("the new commit", out); !read)
    return fail(Errc::invalid, read.error().message);
  return out;
}

Result<Commit> parse_commit(std::string_view file, std::string_view bytes) {
  Commit commit = TRY(CommitReader(TRY(unframe(file, commit_type, bytes))).read(file));
  for (const PartFile* part : commit.files()) TRY(check_codec(file, *part));
  if (!commit.schema.empty()) TRY(parse_schema(file, commit.schema));
  if (commit.pending && !commit.pending->schema.empty()) TRY(parse_schema(file, commit.pending->schema));
  return commit;
}

}  // namespace restante::index
