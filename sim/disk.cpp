#include "sim/disk.h"

#include <algorithm>
#include <array>

#include "sim/host.h"
#include "sim/kv.h"
#include "sim/process.h"

namespace restante::sim {
namespace {

using Action = DiskBatch::Action;
using NodeRef = FileSystem::NodeRef;

constexpr std::size_t entries_in_page = 4;
constexpr std::array action_names = {"mkdir", "create", "append",  "rename", "remove",
                                     "utime", "fsync",  "dirsync", "syncfs"};

class SimFileLock final : public FileLock {
 public:
  explicit SimFileLock(NodeRef file) : file_(std::move(file)) { file_->locked = true; }
  ~SimFileLock() override { file_->locked = false; }

 private:
  NodeRef file_;
};

DirectoryEntry::Kind kind_of(const FileSystem::Node& node) {
  return node.is_directory ? DirectoryEntry::Kind::directory : DirectoryEntry::Kind::file;
}

Result<NodeRef> find_or_create_file(FileSystem& files, const std::string& path) {
  Result<NodeRef> file = files.find_file(path);
  return failed_with(file, Errc::not_found) ? files.create(path, false) : file;
}

// Linux tells every descriptor that was open of a failed write-back, whoever's sync has met it. The real port
// holds the file that a batch wrote last, and the file system from the batch's start.
class OpenFiles {
 public:
  Result<void> follow(FileSystem& files, const DiskBatch::Step& step) {
    if (step.action == Action::create || step.action == Action::append) {
      const NodeRef file = TRY(files.find_file(step.path));
      if (!file->spoiled_from) written_.push_back(file);
    }
    const auto is_spoiled = [](const NodeRef& file) { return file->spoiled_from.has_value(); };
    const bool fails = step.action == Action::sync_file_system
                           ? std::ranges::any_of(written_, is_spoiled)
                           : step.action == Action::sync_file && !written_.empty() &&
                                 written_.back() == files.find_file(step.path) && is_spoiled(written_.back());
    return fails ? fail(Errc::outcome_unknown, "a sync failed") : Result<void>();
  }

 private:
  std::vector<NodeRef> written_;
};

}  // namespace

FileSystem& SimDisk::files() { return process_.host().file_system(); }

void SimDisk::take_time(Duration usual) {
  Process::spend(process_.world().latency(usual, process_.world().odds().disk_stall));
}

bool SimDisk::breaks() { return process_.world().strikes("disk_error", process_.world().odds().disk_error); }

Result<void> SimDisk::apply(const DiskBatch& batch) {
  OpenFiles open;
  for (const DiskBatch::Step& step : batch.steps()) {
    take_time(step.action >= Action::sync_file ? 400us : 20us);
    Result<void> done = change(step);
    if (done) done = open.follow(files(), step);
    process_.count_write();
    process_.world().trace().absorb(step.path);
    process_.world().remark(process_.name(), "disk {} {} {}{}",
                            action_names.at(std::to_underlying(step.action)), step.path, step.new_path,
                            done ? "" : " FAILS");
    TRY(done);
  }
  return {};
}

Result<void> SimDisk::change(const DiskBatch::Step& step) {
  switch (step.action) {
    case Action::make_directory:
      if (files().find_directory(step.path)) return {};
      TRY(files().create(step.path, true));
      return {};
    case Action::create:
    case Action::append:
      return write(step);
    case Action::rename:
      return breaks() ? fail(Errc::io) : files().rename(step.path, step.new_path);
    case Action::remove:
      return breaks() ? fail(Errc::io) : tolerate(Errc::not_found, files().remove(step.path));
    case Action::set_modified:
      TRY(files().find_file(step.path))->modified = step.time;
      return {};
    default:
      return sync(step);
  }
}

Result<void> SimDisk::write(const DiskBatch::Step& step) {
  const NodeRef file =
      TRY(step.action == Action::create ? files().create(step.path, false) : files().find_file(step.path));
  process_.world().trace().absorb(step.bytes);
  if (!breaks()) return files().append(file, step.bytes);
  TRY(files().append(file, step.bytes.substr(0, process_.world().chance().below(step.bytes.size() + 1))));
  return fail(Errc::io);
}

Result<void> SimDisk::sync(const DiskBatch::Step& step) {
  const NodeRef node = TRY(step.action == Action::sync_file ? files().find_file(step.path)
                                                            : files().find_directory(step.path));
  const bool everything = step.action == Action::sync_file_system;
  if (!process_.world().sites().honour_sync(step.site)) return {};
  if (breaks()) {
    everything ? files().fail_sync_of_everything() : FileSystem::fail_sync(*node);
    return fail(Errc::outcome_unknown, "a sync failed");
  }
  everything ? files().sync_everything() : files().sync(node);
  return {};
}

std::vector<Result<std::string>> SimDisk::read(std::span<const FileRange> ranges) {
  std::vector<Result<std::string>> answers;
  for (const FileRange& range : ranges) answers.push_back(read_range(range));
  return answers;
}

Result<std::string> SimDisk::read_range(const FileRange& range) {
  take_time(50us);
  process_.world().remark(process_.name(), "disk read {}", range.path);
  const NodeRef file = TRY(files().find_file(range.path));
  if (breaks()) return fail(Errc::io);
  return file->bytes.substr(std::min(range.offset, file->bytes.size()), range.length);
}

Result<std::uint64_t> SimDisk::size_of(const std::string& path) {
  take_time(10us);
  return TRY(files().find_file(path))->bytes.size();
}

std::vector<Result<FileStatus>> SimDisk::status(std::span<const std::string> paths) {
  std::vector<Result<FileStatus>> answers;
  for (const std::string& path : paths) {
    take_time(10us);
    answers.push_back([&]() -> Result<FileStatus> {
      const NodeRef node = TRY(files().find(path));
      if (breaks()) return fail(Errc::io);
      return FileStatus{kind_of(*node), node->bytes.size(), node->modified};
    }());
  }
  return answers;
}

Result<std::uint64_t> SimDisk::space_of(const std::string& path) {
  take_time(10us);
  return TRY(files().find_file(path))->allocated;
}

Result<std::vector<DirectoryEntry>> SimDisk::list(const std::string& directory) {
  take_time(50us);
  const NodeRef node = TRY(files().find_directory(directory));
  if (breaks()) return fail(Errc::io);
  std::vector<DirectoryEntry> entries;
  for (const auto& [name, child] : node->entries) entries.push_back({name, kind_of(*child)});
  process_.world().chance().shuffle(entries);
  return entries;
}

// Those that have gone by the time of their page are left out.
Result<void> SimDisk::list_in_pages(const std::string& directory, const PageVisitor& visit) {
  for (std::vector<DirectoryEntry> left = TRY(list(directory)); !left.empty();) {
    take_time(20us);
    std::vector<DirectoryEntry> page;
    for (; !left.empty() && page.size() < entries_in_page; left.pop_back()) {
      if (files().find(directory + '/' + left.back().name)) page.push_back(std::move(left.back()));
    }
    TRY(visit(page));
  }
  return {};
}

class SimDisk::Scratch final : public ScratchFile {
 public:
  explicit Scratch(SimDisk& disk) : disk_(disk), bytes_(disk.Disk::make_scratch_file()) {}

  Result<void> append(std::string_view bytes) override {
    TRY(spend("append"));
    return bytes_->append(bytes);
  }

  Result<std::string> read(std::uint64_t offset, std::uint64_t length) override {
    TRY(spend("read"));
    return bytes_->read(offset, length);
  }

 private:
  Result<void> spend(std::string_view action) {
    disk_.take_time(10us);
    const bool fails = disk_.breaks();
    disk_.process_.world().remark(disk_.process_.name(), "scratch {}{}", action, fails ? " FAILS" : "");
    return fails ? fail(Errc::io) : Result<void>();
  }

  SimDisk& disk_;
  std::unique_ptr<ScratchFile> bytes_;
};

std::unique_ptr<ScratchFile> SimDisk::make_scratch_file() { return std::make_unique<Scratch>(*this); }

Result<bool> SimDisk::exists(const std::string& path) { return files().find(path).has_value(); }

Result<std::uint64_t> SimDisk::free_bytes(const std::string& directory) {
  TRY(files().find_directory(directory));
  return files().free_bytes();
}

Result<std::unique_ptr<FileLock>> SimDisk::lock(const std::string& path) {
  take_time(20us);
  const NodeRef file = TRY(find_or_create_file(files(), path));
  if (file->locked) return fail(Errc::busy, path + " is locked");
  return std::make_unique<SimFileLock>(file);
}

Result<std::unique_ptr<FileLock>> SimDisk::lock_volume(const std::string& directory) {
  take_time(20us);
  TRY(files().find_directory(directory));
  const NodeRef top = TRY(files().find_directory("/"));
  if (top->locked) return fail(Errc::busy, "the volume is locked");
  return std::make_unique<SimFileLock>(top);
}

class SimDisk::InPlace final : public LogFile {
 public:
  InPlace(SimDisk& disk, NodeRef file) : disk_(disk), file_(std::move(file)) {}

  Result<void> write(std::uint64_t offset, std::string_view bytes, Site site) override {
    Process& process = disk_.process_;
    World& world = process.world();
    disk_.take_time(20us);
    world.trace().absorb(bytes);
    const bool is_cut_short = disk_.breaks();
    TRY(disk_.files().overwrite(
        file_, offset, is_cut_short ? bytes.substr(0, world.chance().below(bytes.size() + 1)) : bytes));
    process.count_write();
    if (is_cut_short) return fail(Errc::io, "a write to the log failed");

    disk_.take_time(150us);
    if (disk_.breaks()) FileSystem::fail_sync(*file_);
    // It is open all the time, so it also hears of another's sync that has failed.
    if (file_->spoiled_from || std::ranges::any_of(file_->overwrites, &FileSystem::Overwrite::is_spoiled))
      return fail(Errc::outcome_unknown, "a sync failed");
    if (world.sites().honour_sync(site)) disk_.files().sync(file_);
    ++process.host().log_writes();
    process.count_write();
    world.remark(process.name(), "log write of {} bytes at {}", bytes.size(), offset);
    return {};
  }

 private:
  SimDisk& disk_;
  NodeRef file_;
};

Result<std::unique_ptr<LogFile>> SimDisk::open_log(const std::string& path, Site site) {
  take_time(400us);
  const NodeRef file = TRY(files().find_file(path));
  if (breaks()) {
    FileSystem::fail_sync(*file);
    return fail(Errc::outcome_unknown, "a sync failed");
  }
  if (process_.world().sites().honour_sync(site)) files().sync_and_drop_cache(file);
  return std::make_unique<InPlace>(*this, file);
}

Result<std::unique_ptr<Kv>> SimDisk::open_kv(const std::string& directory) {
  take_time(400us);
  if (breaks()) return fail(Errc::io);
  const NodeRef file = TRY(find_or_create_file(files(), directory + "/data.mdb"));
  files().sync(file);
  return std::make_unique<SimKv>(process_, file);
}

}  // namespace restante::sim
