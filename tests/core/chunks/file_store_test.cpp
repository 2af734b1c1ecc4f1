#include "core/chunks/file_store.h"

#include "tests/sim/hosts.h"

namespace restante::chunks {
namespace {

// The BLAKE3 of "abc".
const std::string abc_path =
    "/root/chunks/85/6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85";

void with_files(const std::function<Result<void>(sim::Process&, std::unique_ptr<FileStore>&)>& body) {
  simulate([&](sim::Process& self) -> Result<void> {
    TRY(self.ports().disk.apply(DiskBatch().make_directory("/root")));
    auto files = TRY(FileStore::open(self.ports().disk, "/root"));
    return body(self, files);
  });
}

Result<void> put(FileStore& files, std::string_view bytes) {
  return files.put(std::vector<Chunk>{{Address::of(bytes), bytes}});
}

Result<std::string> get(FileStore& files, std::string_view bytes) {
  return files.get(std::vector{Address::of(bytes)}).front();
}

TEST(FileStore, KeepsAChunkUnderItsHash) {
  with_files([](sim::Process& self, auto& files) -> Result<void> {
    TRY(put(*files, "abc"));
    EXPECT_EQ(content(self.host(), abc_path), "abc");
    EXPECT_EQ(get(*files, "abc"), "abc");
    TRY(files->remove(std::vector{Address::of("abc")}));
    EXPECT_FAILS(Errc::not_found, get(*files, "abc"));
    EXPECT_FAILS(Errc::too_large, put(*files, std::string(max_chunk_bytes + 1, 'x')));
    EXPECT_EQ(files->is_empty(), true);
    return {};
  });
}

TEST(FileStore, ReportsDamageWhichAPutRepairs) {
  with_files([](sim::Process& self, auto& files) -> Result<void> {
    TRY(put(*files, "abc"));
    TRY(self.host().file_system().find_file(abc_path))->bytes = "abd";
    EXPECT_FAILS(Errc::corrupt, get(*files, "abc"));
    TRY(put(*files, "abc"));
    EXPECT_EQ(get(*files, "abc"), "abc");
    return {};
  });
}

TEST(FileStore, HasOneOwnerAndLeavesAForeignLayoutAlone) {
  with_files([](sim::Process& self, auto& files) -> Result<void> {
    Disk& disk = self.ports().disk;
    EXPECT_FAILS(Errc::busy, FileStore::open(disk, "/root"));
    files.reset();
    TRY(disk.apply(DiskBatch().append("/root/chunks.layout", "2").create("/root/chunks.tmp/1", "theirs")));
    EXPECT_FAILS(Errc::unsupported, FileStore::open(disk, "/root"));
    EXPECT_EQ(content(self.host(), "/root/chunks.tmp/1"), "theirs");
    return {};
  });
}

TEST(FileStore, GivesBackTheSpaceOfAFailedPut) {
  with_files([](sim::Process& self, auto& files) -> Result<void> {
    sim::FileSystem& file_system = self.host().file_system();
    const std::uint64_t used = file_system.used_bytes();
    file_system.set_capacity(used + 10'000);
    const std::string first(8000, 'a');
    const std::string second(8000, 'b');
    EXPECT_FAILS(Errc::no_space,
                 files->put(std::vector<Chunk>{{Address::of(first), first}, {Address::of(second), second}}));
    EXPECT_EQ(file_system.used_bytes(), used);
    return {};
  });
}

}  // namespace
}  // namespace restante::chunks
