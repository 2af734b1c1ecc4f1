#include "core/transfer/backup/pack_pruning.h"
#include "core/transfer/backup/repository.h"
#include "sim/host.h"
#include "tests/support/simulate.h"

namespace restante::transfer {
namespace {

using chunks::Address;

// A repository of which each call opens a new writer, as each command does.
class PackedLetters {
 public:
  explicit PackedLetters(sim::Process& self) : disk_(self.ports().disk), random_(self.world().workload()) {}

  // Large ones get a block each.
  Result<void> save(std::size_t count, std::size_t bytes = 70'000) {
    for (std::size_t i = 0; i < count; ++i) {
      std::string& letter = letters_.emplace_back();
      while (letter.size() < bytes) codec::put_fixed(letter, random_.next());
    }
    const std::unique_ptr<RepositoryWriter> writer = TRY(RepositoryWriter::open(disk_, "/packed", true));
    for (const std::string& letter : letters_) TRY(writer->add_mail(letter));
    return without_value(writer->commit({}));
  }

  Result<std::uint64_t> keep_only(const std::set<std::size_t>& numbers) {
    Marks needed;
    for (const std::size_t number : numbers) needed.add({Address::of(letters_.at(number))});
    const std::unique_ptr<RepositoryWriter> writer = TRY(RepositoryWriter::open(disk_, "/packed", false));
    return prune_packs(writer->packs(), writer->files(), needed);
  }

  Result<Repository> open() { return Repository::open(disk_, "/packed"); }

  std::set<std::size_t> readable_in(Repository& repository) {
    std::set<std::size_t> numbers;
    for (std::size_t i = 0; i < letters_.size(); ++i) {
      if (repository.read_bytes({Address::of(letters_[i])}) == letters_[i]) numbers.insert(i);
    }
    return numbers;
  }
  std::set<std::size_t> readable() {
    Repository repository = open().value();
    return readable_in(repository);
  }

  std::size_t packs() { return disk_.list("/packed/packs").value().size(); }

  // Nobody can read a directory as a file.
  Result<void> add_unreadable_pack() {
    return disk_.apply(DiskBatch().make_directory("/packed/packs/" + Address::hash("").hex()));
  }

  // In the only pack. A negative place counts from its end.
  Result<void> flip(std::ptrdiff_t place) {
    const std::string file = "/packed/packs/" + TRY(disk_.list("/packed/packs")).at(0).name;
    std::string bytes = TRY(disk_.read_one({file, 0, 1 << 30}));
    *((place < 0 ? bytes.end() : bytes.begin()) + place) ^= 1;
    return disk_.apply(DiskBatch().remove(file).create(file, bytes));
  }

 private:
  Disk& disk_;
  Random& random_;
  std::vector<std::string> letters_;
};

using Numbers = std::set<std::size_t>;

void with_packed_letters(const std::function<Result<void>(PackedLetters&)>& body) {
  simulate([&](sim::Process& self) {
    PackedLetters letters(self);
    return body(letters);
  });
}

TEST(BackupPacks, HoldManySmallMessagesEachOnce) {
  with_packed_letters([](PackedLetters& it) -> Result<void> {
    TRY(it.save(most_chunks_in_pack + 1, 100));
    TRY(it.save(0));
    EXPECT_EQ(it.packs(), 2U);
    EXPECT_EQ(it.keep_only({0, most_chunks_in_pack}), most_chunks_in_pack - 1);
    EXPECT_EQ(it.readable(), (Numbers{0, most_chunks_in_pack}));
    return {};
  });
}

TEST(BackupPacks, AreFoundByAReaderThatAPruneAndABackupHaveOvertaken) {
  with_packed_letters([](PackedLetters& it) -> Result<void> {
    TRY(it.save(100));
    Repository reader = TRY(it.open());
    EXPECT_EQ(it.readable_in(reader).size(), 100U);
    TRY(it.save(1));
    TRY(it.keep_only({0, 100}));
    EXPECT_THAT(it.readable_in(reader), testing::IsSupersetOf({0U, 100U}));
    return {};
  });
}

TEST(BackupPacks, LoseNothingWithTheirTables) {
  with_packed_letters([](PackedLetters& it) -> Result<void> {
    TRY(it.save(3));
    TRY(it.flip(-9));
    EXPECT_EQ(it.readable(), (Numbers{0, 1, 2}));
    EXPECT_EQ(it.keep_only({0, 1, 2}), 0U);
    EXPECT_EQ(it.readable(), (Numbers{0, 1, 2}));
    return {};
  });
}

TEST(BackupPacks, ThatCannotBeReadGoOnceNothingIsMissing) {
  with_packed_letters([](PackedLetters& it) -> Result<void> {
    TRY(it.save(2));
    TRY(it.flip(100));
    TRY(it.add_unreadable_pack());
    EXPECT_FAILS(Errc::corrupt, it.keep_only({0, 1}));
    EXPECT_FAILS(Errc::corrupt, TRY(it.open()).read<PageImage>({Address::hash("lost")}));
    EXPECT_EQ(it.packs(), 2U);
    TRY(it.keep_only({1}));
    EXPECT_EQ(it.packs(), 1U);
    EXPECT_EQ(it.readable(), Numbers{1});
    return {};
  });
}

TEST(BackupPacks, LoseOnlyADamagedBlockWhichAPruneKeepsUntilItIsMended) {
  for (const bool loses_table : {false, true}) {
    with_packed_letters([&](PackedLetters& it) -> Result<void> {
      TRY(it.save(3));
      TRY(it.flip(100'000));
      if (loses_table) TRY(it.flip(-1));
      EXPECT_EQ(it.readable(), (Numbers{0, 2}));
      EXPECT_FAILS(Errc::corrupt, it.keep_only({1, 2}));
      EXPECT_EQ(it.readable(), (Numbers{0, 2}));
      TRY(it.save(0));
      EXPECT_EQ(it.keep_only({1, 2}), 1U);
      EXPECT_EQ(it.readable(), (Numbers{1, 2}));
      return {};
    });
  }
}

}  // namespace
}  // namespace restante::transfer
