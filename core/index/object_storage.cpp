#include "core/index/object_storage.h"

#include "core/coord/removal.h"
#include "core/coord/whole_read.h"
#include "core/index/frame.h"
#include "faults/faults.h"
#include "io/text.h"

namespace restante::index {
namespace {

constexpr std::string_view file_prefix = "f/";
constexpr const char* loose_key = "loose";
constexpr const char* fence_key = "fence";
constexpr std::size_t reserved_at_once = 16;

struct Loose {
  static constexpr codec::Format format{"loose index pieces", 1};
  static auto fields(auto& self) { return std::tie(self.pieces); }
  std::vector<std::uint64_t> pieces;
};

// A damaged record names no piece, which leaves its pieces to the sweep.
template <class Record>
Result<Record> decode_or_empty(std::string_view bytes) {
  Result<Record> record = codec::decode<Record>(bytes);
  return failed_with(record, Errc::corrupt) ? Record() : std::move(record);
}

}  // namespace

// Reads whole pieces, and keeps the last. The embedded store checks a piece as a whole anyway, and on RADOS a
// round trip costs more than the bytes.
class ObjectStorage::Input final : public InputFile {
 public:
  Input(ObjectStorage& storage, std::string name, File file)
      : storage_(storage), name_(std::move(name)), file_(std::move(file)) {}

  std::uint64_t length() const override { return file_.length; }

  Result<std::string> read(std::uint64_t offset, std::uint64_t count) override {
    const auto footer = file_.footers.find(offset + count);
    if (footer != file_.footers.end() && footer->second.size() == count) return footer->second;
    std::string bytes;
    while (bytes.size() < count) {
      const std::uint64_t at = offset + bytes.size();
      TRY(fetch(at / file_.piece_bytes));
      if (at % file_.piece_bytes >= bytes_.size()) return corrupt(name_, "one of its objects is too short");
      bytes.append(bytes_, at % file_.piece_bytes, count - bytes.size());
    }
    return bytes;
  }

 private:
  Result<void> fetch(std::uint64_t piece) {
    if (piece == piece_) return {};
    if (piece >= file_.pieces.size()) return corrupt(name_, "it has too few objects");
    const std::uint64_t length =
        std::min<std::uint64_t>(file_.piece_bytes, file_.length - piece * file_.piece_bytes);
    Result<ObjectView> view =
        storage_.store_.read_one({.object = storage_.piece_object(file_.pieces[piece]), .data = {0, length}});
    if (failed_with(view, Errc::not_found)) {
      if (storage_.is_writer_) TRY(storage_.write_directory());  // Tells a rival's clean-up from damage.
      return corrupt(name_, "one of its objects is missing");
    }
    if (failed_with(view, Errc::corrupt)) return corrupt(name_, view.error().message);
    bytes_ = TRY(std::move(view)).data;
    piece_ = piece;
    return {};
  }

  ObjectStorage& storage_;
  std::string name_;
  File file_;
  std::optional<std::uint64_t> piece_;
  std::string bytes_;
};

class ObjectStorage::Output final : public OutputFile {
 public:
  Output(ObjectStorage& storage, std::string name)
      : storage_(storage), name_(std::move(name)), file_{.piece_bytes = storage.piece_bytes_} {}

  Result<void> append(std::string_view bytes) override {
    file_.length += bytes.size();
    while (!bytes.empty()) {
      const std::string_view fitting = bytes.substr(0, file_.piece_bytes - buffer_.size());
      bytes.remove_prefix(fitting.size());
      if (buffer_.append(fitting).size() == file_.piece_bytes) TRY(end_piece());
    }
    return {};
  }

  void note_footer(std::string_view footer) override { file_.footers[file_.length] = footer; }

  // The write that names the file is settled, and so settles its pieces.
  Result<void> close(Site /*site*/) override {
    if (!buffer_.empty()) TRY(end_piece());
    for (const PieceId id : file_.pieces) storage_.written_.erase(id);
    storage_.name(name_, std::move(file_));
    return {};
  }

 private:
  Result<void> end_piece() {
    file_.pieces.push_back(TRY(storage_.write_piece(std::exchange(buffer_, {}))));
    return {};
  }

  ObjectStorage& storage_;
  std::string name_;
  File file_;
  std::string buffer_;
};

ObjectStorage::ObjectStorage(ObjectStore& store, Random& random, ObjectId directory,
                             std::uint32_t piece_bytes)
    : store_(store),
      random_(random),
      directory_(std::move(directory)),
      place_(directory_.space + '/' + directory_.name),
      piece_bytes_(piece_bytes) {}

Result<void> ObjectStorage::load() {
  if (is_writer_) return {};
  Result<ObjectView> view = coord::read_whole(store_, {.object = directory_,
                                                       .keys = {loose_key, fence_key},
                                                       .scans = {{.prefix = std::string(file_prefix)}}});
  if (failed_with(view, Errc::not_found)) view = ObjectView{.pages = {{}}};
  if (!view) return std::unexpected(view.error());
  files_.clear();
  for (const auto& [key, bytes] : view->pages.front().entries) {
    File file = TRY(decode_or_empty<File>(bytes));
    files_[key.substr(file_prefix.size())] = file.piece_bytes > 0 ? std::move(file) : File();
  }
  garbage_ = TRY(decode_or_empty<Loose>(view->keys[loose_key])).pieces;
  fence_ = view->keys[fence_key];
  is_loaded_ = true;
  return {};
}

Result<void> ObjectStorage::begin_change() {
  if (!is_loaded_) TRY(load());
  is_writer_ = true;
  return {};
}

Result<void> ObjectStorage::write_directory() {
  WriteOp op{.object = directory_, .guards = {Guard::key_equals(fence_key, fence_)}};
  for (const std::string& name : changed_) {
    std::string key = std::string(file_prefix) + name;
    files_.contains(name) ? void(op.keys[key] = codec::encode(files_.at(name)))
                          : op.erase_keys.push_back(std::move(key));
  }
  Loose loose{garbage_};
  loose.pieces.insert(loose.pieces.end(), reserved_.begin(), reserved_.end());
  loose.pieces.insert(loose.pieces.end(), written_.begin(), written_.end());
  op.keys[loose_key] = codec::encode(loose);
  op.keys[fence_key] = fence_ = codec::to_hex(random_.bytes(16));
  const Result<Version> written = store_.write_one(op);
  if (failed_with(written, Errc::conflict)) {
    faults::probe<"index.writer_is_fenced">();
    return fail(Errc::busy, "another writer has changed the index");
  }
  TRY(written);
  changed_.clear();
  return {};
}

Result<ObjectStorage::PieceId> ObjectStorage::write_piece(std::string bytes) {
  if (reserved_.empty()) {
    while (reserved_.size() < reserved_at_once) reserved_.push_back(random_.next());
    TRY(write_directory());
  }
  const PieceId id = reserved_.back();
  reserved_.pop_back();
  written_.insert(id);
  TRY(store_.write_one(
      {.object = piece_object(id), .data = std::move(bytes), .durability = Durability::deferred}));
  return id;
}

void ObjectStorage::name(const std::string& name, File file) {
  unname(name);
  files_[name] = std::move(file);
}

void ObjectStorage::unname(const std::string& name) {
  changed_.insert(name);
  if (const auto old = files_.extract(name))
    garbage_.insert(garbage_.end(), old.mapped().pieces.begin(), old.mapped().pieces.end());
}

ObjectId ObjectStorage::piece_object(PieceId id) const {
  return {Pool::data, directory_.space, directory_.name + '/' + codec::sortable(id)};
}

Result<std::vector<std::string>> ObjectStorage::list() {
  TRY(load());
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [name, file] : files_) names.push_back(name);
  return names;
}

Result<std::unique_ptr<InputFile>> ObjectStorage::open(const std::string& name) {
  if (!files_.contains(name)) return corrupt(name, "it is missing");
  return std::make_unique<Input>(*this, name, files_.at(name));
}

Result<std::unique_ptr<OutputFile>> ObjectStorage::create(const std::string& name) {
  TRY(begin_change());
  return std::make_unique<Output>(*this, name);
}

Result<void> ObjectStorage::rename(const std::string& from, const std::string& to) {
  TRY(begin_change());
  auto entry = files_.extract(from);
  if (!entry) return corrupt(from, "it is missing");
  changed_.insert(from);
  name(to, std::move(entry.mapped()));
  return {};
}

Result<void> ObjectStorage::sync_names(Site /*site*/) {
  TRY(begin_change());
  return changed_.empty() ? Result<void>() : write_directory();
}

Result<void> ObjectStorage::remove(std::span<const std::string> names) {
  TRY(begin_change());
  for (const std::string& name : names) unname(name);
  if (changed_.empty() && garbage_.empty() && reserved_.empty()) return {};
  reserved_.clear();
  TRY(write_directory());
  if (garbage_.empty()) return {};
  std::vector<ObjectId> pieces;
  for (const PieceId id : std::exchange(garbage_, {})) pieces.push_back(piece_object(id));
  TRY(coord::remove_objects(store_, pieces));
  return write_directory();
}

Result<std::vector<ObjectId>> ObjectStorage::objects() {
  INVARIANT(!is_writer_);
  TRY(load());
  std::vector<ObjectId> all;
  const auto add = [&](PieceId id) { all.push_back(piece_object(id)); };
  std::ranges::for_each(garbage_, add);
  for (const auto& [name, file] : files_) std::ranges::for_each(file.pieces, add);
  all.push_back(directory_);
  return all;
}

bool ObjectStorage::could_be_piece(const ObjectId& object) const {
  const auto id = parse_number<PieceId>(std::string_view(object.name).substr(object.name.rfind('/') + 1), 16);
  return id && piece_object(*id) == object;
}

}  // namespace restante::index
