#include <limits>
#include <map>
#include <set>

#include "io/task_group.h"
#include "tests/contracts/sides.h"

namespace restante {
namespace {

std::string content(Disk& disk, const std::string& path) {
  const auto bytes = disk.read_one({path, 0, std::numeric_limits<std::uint64_t>::max()});
  return bytes.value_or(outcome(bytes));
}

TEST_P(DiskContract, AppliesStepsInOrder) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(ports.disk.apply(DiskBatch()
                             .make_directory(directory + "/d")
                             .make_directory(directory + "/d")
                             .create(directory + "/d/file", "old")
                             .create(directory + "/new", "one")
                             .append(directory + "/new", " two")
                             .sync_file(directory + "/new")
                             .rename(directory + "/new", directory + "/d/file")
                             .sync_file(directory + "/d/file")
                             .sync_directory(directory + "/d")
                             .sync_file_system(directory + "/d")));
    EXPECT_EQ(content(ports.disk, directory + "/d/file"), "one two");
    EXPECT_FAILS(Errc::not_found, ports.disk.read_one({directory + "/new"}));
    return {};
  });
}

TEST_P(DiskContract, ALogFileIsOverwrittenInPlaceAndGrows) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const std::string path = directory + "/log";
    EXPECT_FAILS(Errc::not_found, ports.disk.open_log(path));
    TRY(ports.disk.apply(DiskBatch().create(path, "0123456789")));
    const std::unique_ptr<LogFile> log = TRY(ports.disk.open_log(path));
    TRY(log->write(2, "ab"));
    TRY(log->write(8, "cdef"));
    EXPECT_EQ(content(ports.disk, path), "01ab4567cdef");
    return {};
  });
}

TEST_P(DiskContract, TellsTheKindSizeAndTimeOfEachPath) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const WallTime time(1'000'000'000s + 250ms);
    const std::vector<std::string> paths{directory + "/file", directory, directory + "/none"};
    TRY(ports.disk.apply(DiskBatch().create(paths[0], "four").set_modified(paths[0], time)));
    const std::vector<Result<FileStatus>> found = ports.disk.status(paths);
    EXPECT_EQ(TRY(found.at(0)).kind, DirectoryEntry::Kind::file);
    EXPECT_EQ(TRY(found.at(0)).size, 4);
    EXPECT_EQ(TRY(found.at(0)).modified, time);
    EXPECT_EQ(TRY(found.at(1)).kind, DirectoryEntry::Kind::directory);
    EXPECT_FAILS(Errc::not_found, found.at(2));
    EXPECT_FAILS(Errc::not_found, ports.disk.apply(DiskBatch().set_modified(paths[2], time)));
    return {};
  });
}

TEST_P(DiskContract, HasOneLockForAllOfAVolume) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(ports.disk.apply(DiskBatch().make_directory(directory + "/a").make_directory(directory + "/b")));
    const auto take = [&](const std::string& path) {
      auto lock = ports.disk.lock_volume(path);
      // Other tests migrate on this volume.
      while (failed_with(lock, Errc::busy) && sleep_for(50ms)) lock = ports.disk.lock_volume(path);
      return lock;
    };
    auto first = TRY(take(directory + "/a"));
    EXPECT_FAILS(Errc::busy, ports.disk.lock_volume(directory + "/b"));
    first.reset();
    EXPECT_OK(take(directory + "/b"));
    EXPECT_FAILS(Errc::not_found, ports.disk.lock_volume(directory + "/c"));
    return {};
  });
}

TEST_P(DiskContract, StopsAtTheFirstFailure) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    EXPECT_FAILS(Errc::exists, ports.disk.apply(DiskBatch()
                                                    .create(directory + "/a", "first")
                                                    .create(directory + "/a", "second")
                                                    .create(directory + "/b", "")));
    EXPECT_EQ(content(ports.disk, directory + "/a"), "first");
    EXPECT_FAILS(Errc::not_found, ports.disk.read_one({directory + "/b"}));
    return {};
  });
}

TEST_P(DiskContract, NamesWhatIsWrongWithAPath) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    Disk& disk = ports.disk;
    const std::string file = directory + "/file";
    const std::string missing = directory + "/missing";
    const std::string folder = directory + "/folder";
    TRY(disk.apply(DiskBatch().create(file, "x").make_directory(folder).create(folder + "/inner", "")));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().create(missing + "/file", "")));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().make_directory(missing + "/folder")));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().append(missing, "x")));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().rename(missing, file)));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().sync_file(missing)));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().sync_directory(missing)));
    EXPECT_FAILS(Errc::not_found, disk.apply(DiskBatch().sync_file_system(missing)));
    EXPECT_FAILS(Errc::not_found, disk.list(missing));
    EXPECT_FAILS(Errc::not_found, disk.free_bytes(missing));
    EXPECT_FAILS(Errc::not_found, disk.size_of(missing));
    EXPECT_FAILS(Errc::invalid, disk.size_of(folder));
    EXPECT_FAILS(Errc::not_found, disk.open_kv(missing));
    EXPECT_FAILS(Errc::exists, disk.apply(DiskBatch().make_directory(file)));
    EXPECT_FAILS(Errc::exists, disk.apply(DiskBatch().create(folder, "")));
    EXPECT_FAILS(Errc::exists, disk.apply(DiskBatch().remove(folder)));
    EXPECT_FAILS(Errc::invalid, disk.apply(DiskBatch().rename(file, folder)));
    EXPECT_FAILS(Errc::invalid, disk.apply(DiskBatch().rename(folder, folder + "/itself")));
    EXPECT_FAILS(Errc::invalid, disk.apply(DiskBatch().create(file + "/below", "")));
    EXPECT_FAILS(Errc::invalid, disk.apply(DiskBatch().sync_directory(file)));
    EXPECT_FAILS(Errc::invalid, disk.read_one({folder}));
    EXPECT_FAILS(Errc::invalid, disk.list(file));
    return {};
  });
}

TEST_P(DiskContract, ADirectoryMayBeNamedWithATrailingSlash) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(ports.disk.apply(DiskBatch().make_directory(directory + "/d/").create(directory + "/d//file", "x")));
    EXPECT_EQ(content(ports.disk, directory + "/d/file"), "x");
    return {};
  });
}

TEST_P(DiskContract, RemovesFilesEmptyDirectoriesAndNothing) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const std::string folder = directory + "/folder";
    TRY(ports.disk.apply(DiskBatch().make_directory(folder).create(folder + "/file", "x")));
    TRY(ports.disk.apply(
        DiskBatch().remove(folder + "/file").remove(folder).remove(folder).remove(folder + "/file")));
    const auto entries = TRY(ports.disk.list(directory));
    EXPECT_TRUE(entries.empty());
    return {};
  });
}

TEST_P(DiskContract, AnswersEachRangeByItself) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const std::string file = directory + "/file";
    TRY(ports.disk.apply(DiskBatch().create(file, "0123456789")));
    const std::vector<FileRange> ranges{
        {file, 2, 3}, {file + "x", 0, 1}, {file, 8, 5}, {file, 11, 1}, {file, 0, 0}};
    std::vector<std::string> answers;
    for (const auto& answer : ports.disk.read(ranges)) answers.push_back(answer.value_or("failed"));
    EXPECT_THAT(answers, ::testing::ElementsAre("234", "failed", "89", "", ""));
    return {};
  });
}

TEST_P(DiskContract, ListsNamesWithTheirKinds) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    using Kind = DirectoryEntry::Kind;
    TRY(ports.disk.apply(DiskBatch()
                             .create(directory + "/.f", "")
                             .make_directory(directory + "/d")
                             .create(directory + "/d/inner", "12345")));
    EXPECT_EQ(ports.disk.size_of(directory + "/d/inner"), 5U);
    std::map<std::string, Kind> listed;
    for (const DirectoryEntry& entry : TRY(ports.disk.list(directory))) listed[entry.name] = entry.kind;
    EXPECT_EQ(listed, (std::map<std::string, Kind>{{".f", Kind::file}, {"d", Kind::directory}}));
    EXPECT_GT(ports.disk.free_bytes(directory).value_or(0), 0U);
    return {};
  });
}

TEST_P(DiskContract, ListsALargeDirectoryInPages) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    DiskBatch batch;
    std::multiset<std::string> made;
    for (int number = 0; number < 2048; ++number)
      batch.create(directory + '/' + *made.insert(std::to_string(number)), "");
    TRY(ports.disk.apply(batch));

    std::multiset<std::string> listed;
    TRY(ports.disk.list_in_pages(directory, [&](std::span<const DirectoryEntry> page) -> Result<void> {
      EXPECT_LT(page.size(), made.size());
      for (const DirectoryEntry& entry : page) listed.insert(entry.name);
      return {};
    }));
    EXPECT_EQ(listed, made);

    const auto refuse = [](auto) -> Result<void> { return fail(Errc::busy); };
    EXPECT_FAILS(Errc::busy, ports.disk.list_in_pages(directory, refuse));
    EXPECT_FAILS(Errc::not_found, ports.disk.list_in_pages(directory + "/none", refuse));
    return {};
  });
}

TEST_P(DiskContract, EachScratchFileReadsBackItsOwnBytes) {
  with_ports([](const Ports& ports, const std::string&) -> Result<void> {
    const std::unique_ptr<ScratchFile> one = ports.disk.make_scratch_file();
    const std::unique_ptr<ScratchFile> other = ports.disk.make_scratch_file();
    TRY(one->append("first"));
    TRY(other->append("other"));
    EXPECT_EQ(one->read(1, 2), "ir");
    TRY(one->append(" second"));
    EXPECT_EQ(one->read(3, UINT64_MAX), "st second");
    EXPECT_EQ(other->read(9, 1), "");
    return {};
  });
}

TEST_P(DiskContract, ALockExcludesUntilItIsDestroyed) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    auto held = TRY(ports.disk.lock(directory + "/lock"));
    EXPECT_FAILS(Errc::busy, ports.disk.lock(directory + "/lock"));
    held.reset();
    EXPECT_OK(ports.disk.lock(directory + "/lock"));
    return {};
  });
}

TEST_P(DiskContract, IgnoresCancellation) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TaskGroup group;
    group.spawn([&] { EXPECT_OK(ports.disk.apply(DiskBatch().create(directory + "/file", "x"))); });
    group.cancel_and_join();
    EXPECT_EQ(content(ports.disk, directory + "/file"), "x");
    return {};
  });
}

}  // namespace
}  // namespace restante
