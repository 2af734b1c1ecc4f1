// The commands that look at index files in a directory.

#include <fmt/format.h>

#include <filesystem>

#include "core/index/commit_protocol.h"
#include "core/index/directory_storage.h"
#include "core/index/schema.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

using nlohmann::json;

json describe_schema(const std::string& bytes) {
  constexpr std::array types = {"text", "keyword",   "integral", "fractional", "date",
                                "bool", "geo point", "bytes",    "vector",     "json"};
  const Result<index::Schema> schema = index::parse_schema("", bytes);
  if (!schema) return nullptr;
  json fields = json::array();
  for (const index::Field& it : schema->fields) {
    fields.push_back({{"name", it.name},
                      {"type", types.at(std::to_underlying(it.type) - 1)},
                      {"flags", it.flags},
                      {"boost", it.boost},
                      {"analyzer", it.analyzer}});
  }
  return {{"identifier", schema->identifier},
          {"fields", fields},
          {"default_text_settings", schema->text == index::TextSettings()}};
}

json describe(const index::Segment& segment) {
  json files = json::array();
  for (const index::PartFile& it : segment.files) {
    files.push_back({{"part", it.part},
                     {"name", it.name},
                     {"codec", it.codec},
                     {"codec_version", it.codec_version},
                     {"length", it.length},
                     {"checksum", fmt::format("{:08x}", it.checksum)},
                     {"offset", it.offset}});
  }
  return {{"name", segment.name},       {"documents", segment.documents},
          {"deleted", segment.deleted}, {"delete_generation", segment.delete_generation},
          {"epoch", segment.epoch},     {"files", files}};
}

json describe(const index::Commit& commit) {
  json all{{"magic", index::commit_type.magic},
           {"version", commit.version()},
           {"generation", commit.generation},
           {"next_segment", commit.next_segment},
           {"position", codec::to_hex(commit.position)},
           {"epoch", commit.epoch},
           {"schema", describe_schema(commit.schema)},
           {"user_data", commit.user_data},
           {"segments", json::array()}};
  for (const index::Segment& segment : commit.segments) all["segments"].push_back(describe(segment));
  if (!commit.pending) return all;
  all["pending"] = {{"schema", describe_schema(commit.pending->schema)}, {"segments", json::array()}};
  for (const index::Commit::Rebuilt& it : commit.pending->segments) {
    all["pending"]["segments"]
        .emplace_back(describe(it.segment))
        .update({{"source", it.source}, {"source_deleted", it.source_deleted}});
  }
  return all;
}

// A line for each value, and one for each entry of a list that has no lists of its own.
void print_outline(const json& object, std::size_t depth) {
  const std::string indent(2 * depth, ' ');
  const auto quoted = [](const json& value) {
    return value.dump(-1, ' ', true, json::error_handler_t::replace);
  };
  for (const auto& item : object.items()) {
    const json& value = item.value();
    const std::string key = is_ascii(item.key()) && std::ranges::none_of(item.key(), is_control)
                                ? item.key()
                                : quoted(item.key());
    const bool is_flat = value.is_primitive() || value.empty() ||
                         (value.is_object() && std::ranges::all_of(value, &json::is_primitive));
    std::cout << indent << key << ':' << (is_flat ? ' ' + quoted(value) : "") << '\n';
    if (!is_flat) print_outline(value, depth + 1);
  }
}

Result<json> inspect(Disk& disk, const std::filesystem::path& path) {
  const std::uint64_t length = TRY(disk.size_of(path));
  const std::string magic = TRY(disk.read_one({path, 0, index::commit_type.magic.size()}));
  index::DirectoryStorage storage(disk, path.has_parent_path() ? path.parent_path() : ".");
  if (magic == index::commit_type.magic || path.extension() == ".oic")
    return describe(TRY(read_commit(storage, path.filename())));
  const index::FileType type = TRY(verify_alone(storage, path.filename()));
  return json{{"magic", type.magic}, {"version", type.version}, {"length", length}};
}

Result<json> verify(Disk& disk, const std::string& directory) {
  index::DirectoryStorage storage(disk, directory);
  const std::optional<index::Commit> commit = TRY(open_latest(storage));
  if (!commit) return fail(Errc::not_found, directory + " holds no commit");
  TRY(verify_files(storage, *commit));
  std::uint64_t documents = 0;
  std::uint64_t bytes = 0;
  for (const index::Segment& segment : commit->segments) {
    documents += segment.live();
    bytes += segment.bytes();
  }
  return json{{"commit", index::commit_name(commit->generation)},
              {"segments", commit->segments.size()},
              {"documents", documents},
              {"bytes", bytes}};
}

int report_on_files(bool as_json, const std::function<Result<json>(Disk&)>& look) {
  return exit_status(with_ports([&](const Ports& ports) -> Result<void> {
    const json found = TRY(look(ports.disk));
    as_json ? print_json(found) : print_outline(found, 0);
    return {};
  }));
}

}  // namespace

int inspect_index_file(const std::string& path, bool as_json) {
  return report_on_files(as_json, [&](Disk& disk) { return inspect(disk, path); });
}

int verify_index(const std::string& directory, bool as_json) {
  return report_on_files(as_json, [&](Disk& disk) { return verify(disk, directory); });
}

}  // namespace restante::program
