#include "real/lmdb_kv.h"

#include <fmt/core.h>
#include <lmdb.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/sync.h"
#include "real/bus_errors.h"

namespace restante::real {
namespace {

constexpr std::size_t first_map_bytes = 16UZ << 20;
constexpr std::size_t only_used_pages = 1;  // LMDB rounds a map's size up to those.

MDB_val value_of(std::string_view bytes) {
  // NOLINTNEXTLINE(*-const-cast): LMDB has one type for input and output.
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

std::string_view view_of(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

// The map has no read-ahead, so a large value would come from the disk one page at a time.
void prefetch(std::string_view bytes) {
  static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (bytes.size() < page / 2) return;
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  ::madvise(static_cast<char*>(value_of(bytes).mv_data) - skew, bytes.size() + skew, MADV_WILLNEED);
}

int look_up(MDB_txn* transaction, MDB_dbi database, std::string_view key, MDB_val& value) {
  MDB_val name = value_of(key);
  const auto get = [&] { return mdb_get(transaction, database, &name, &value); };
  return catching_bus_errors(std::cref(get));
}

int copy_from_map(std::string_view mapped, std::string& copy) {
  copy.resize(mapped.size());
  return catching_bus_errors([&] {
    mapped.copy(copy.data(), copy.size());
    return 0;
  });
}

// LMDB would abort when this returns.
void end_on_damaged_page(MDB_env* environment, const char* assertion) {
  const char* directory = "";
  mdb_env_get_path(environment, &directory);
  fmt::print(stderr, "restante: {}/data.mdb is damaged ({})\n", directory, assertion);
  ::_exit(EX_IOERR);
}

class LmdbKv final : public Kv {
 public:
  LmdbKv(Loop& loop, std::string directory)
      : directory_(std::move(directory)), writer_(loop, writer_thread_) {}

  ~LmdbKv() override {
    if (reader_ != nullptr) mdb_txn_abort(reader_);
    if (environment_ != nullptr) mdb_env_close(environment_);
  }

  Result<void> open() {
    return offload(
        [this]() -> Result<void> {
          // LMDB would take it for a new one.
          if (struct stat data{}; ::stat((directory_ + "/data.mdb").c_str(), &data) == 0 && data.st_size == 0)
            return fail(Errc::corrupt, directory_ + "/data.mdb has been cut to nothing");
          TRY(check(mdb_env_create(&environment_)));
          TRY(check(mdb_env_set_assert(environment_, end_on_damaged_page)));
          TRY(check(mdb_env_set_mapsize(environment_, first_map_bytes)));
          TRY(check(mdb_env_open(environment_, directory_.c_str(), MDB_NOTLS | MDB_NORDAHEAD, 0600)));
          // A process that was killed inside a commit can leave it in the page cache alone.
          TRY(check(mdb_env_sync(environment_, 1)));
          TRY(check(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &reader_)));
          TRY(check(mdb_dbi_open(reader_, nullptr, 0, &database_)));
          mdb_txn_reset(reader_);
          return {};
        },
        writer_);
  }

  Result<std::optional<std::string>> get(std::string_view key) override {
    if (key.empty() || key.size() > max_key_bytes) return std::nullopt;
    std::optional<std::string> found;
    TRY(in_snapshot([&] {
      MDB_val value{};
      const int status = look_up(reader_, database_, key, value);
      return status == 0 ? copy_from_map(view_of(value), found.emplace()) : status;
    }));
    return found;
  }

  Result<void> scan(std::string_view first, const Visitor& visit) override {
    return in_snapshot([&] {
      MDB_cursor* cursor = nullptr;
      int status = mdb_cursor_open(reader_, database_, &cursor);
      if (status != 0) return status;
      MDB_val key = value_of(first);
      MDB_val value{};
      MDB_cursor_op move = first.empty() ? MDB_FIRST : MDB_SET_RANGE;
      const auto advance = [&] {
        return mdb_cursor_get(cursor, &key, &value, std::exchange(move, MDB_NEXT));
      };
      do {
        status = catching_bus_errors(std::cref(advance));
      } while (status == 0 && visit(view_of(key), view_of(value)));
      mdb_cursor_close(cursor);
      return status;
    });
  }

  std::vector<Result<std::string>> read(std::span<const ValueRange> ranges) override {
    const Mutex::Lock lock(using_thread_);
    return offload([&] { return copy_out(ranges); }, writer_);
  }

  Result<void> commit(const Changes& changes, Site /*site*/) override {
    TRY(check_keys(changes));
    const Mutex::Lock lock(using_thread_);
    TRY(mapped_);
    while (true) {
      const int status = offload([&] { return write(changes); }, writer_);
      if (status != MDB_MAP_FULL) return check(status);
      MDB_envinfo info{};
      TRY(check(mdb_env_info(environment_, &info)));
      TRY(resize_map(info.me_mapsize * 2));
    }
  }

  Result<bool> commit_in_place(const Changes& changes, Site /*site*/) override {
    TRY(check_keys(changes));
    const Mutex::Lock lock(using_thread_);
    TRY(mapped_);
    if (map_bytes_ != only_used_pages) TRY(resize_map(only_used_pages));
    const int status = offload([&] { return write(changes); }, writer_);
    if (status == MDB_MAP_FULL) return false;
    TRY(check(status));
    return true;
  }

  Result<std::uint64_t> spare_bytes() override {
    MDB_stat used{};
    MDB_envinfo info{};
    TRY(in_snapshot([&] { return mdb_stat(reader_, database_, &used); }));
    TRY(check(mdb_env_info(environment_, &info)));
    const std::uint64_t pages = used.ms_branch_pages + used.ms_leaf_pages + used.ms_overflow_pages;
    return (info.me_last_pgno - std::min<std::uint64_t>(pages, info.me_last_pgno)) * used.ms_psize;
  }

 private:
  // Needs all transactions ended. Those of the loop never suspend, and the caller holds off the others.
  Result<void> resize_map(std::size_t bytes) {
    map_bytes_ = bytes;
    return mapped_ = check(mdb_env_set_mapsize(environment_, bytes));
  }

  std::vector<Result<std::string>> copy_out(std::span<const ValueRange> ranges) {
    MDB_txn* transaction = nullptr;
    const Result<void> begun =
        mapped_ ? check(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &transaction)) : mapped_;
    if (!begun) return {ranges.size(), std::unexpected(begun.error())};
    std::vector<Result<std::string_view>> views;
    views.reserve(ranges.size());
    for (const ValueRange& range : ranges)
      prefetch(views.emplace_back(find(transaction, range)).value_or(""));
    std::vector<Result<std::string>> answers(views.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
      const Result<void> copied =
          views[i] ? check(copy_from_map(*views[i], *answers[i])) : std::unexpected(views[i].error());
      if (!copied) answers[i] = std::unexpected(copied.error());
    }
    mdb_txn_abort(transaction);
    return answers;
  }

  Result<std::string_view> find(MDB_txn* transaction, const ValueRange& range) const {
    MDB_val value{};
    const int status = look_up(transaction, database_, range.key, value);
    if (status == MDB_NOTFOUND || status == MDB_BAD_VALSIZE) return fail(Errc::not_found);
    TRY(check(status));
    return view_of(value).substr(std::min(range.offset, value.mv_size), range.length);
  }

  Result<void> check(int status) const {
    if (status == 0) return {};
    if (status == EIO)
      return fail(Errc::io, directory_ + "/data.mdb has been cut short, or its disk has failed");
    // It says so to every read once the write of a meta page has failed, and what it has stored may be sound.
    if (status == MDB_PANIC) return fail(Errc::io, directory_ + "/data.mdb could not be written");
    if (status > 0) return system_failure(directory_, status);
    constexpr std::array shortages{MDB_MAP_FULL, MDB_MAP_RESIZED, MDB_READERS_FULL, MDB_TXN_FULL};
    const Errc code = std::ranges::count(shortages, status) > 0 ? Errc::io : Errc::corrupt;
    return fail(status == MDB_VERSION_MISMATCH ? Errc::unsupported : code,
                fmt::format("{}: {}", directory_, mdb_strerror(status)));
  }

  // A visitor may read again, inside the same snapshot.
  Result<void> in_snapshot(const auto& read) {
    TRY(mapped_);
    if (read_depth_ == 0) TRY(check(mdb_txn_renew(reader_)));
    ++read_depth_;
    const int status = read();
    if (--read_depth_ == 0) mdb_txn_reset(reader_);
    return check(status == MDB_NOTFOUND ? 0 : status);
  }

  int write(const Changes& changes) {
    MDB_txn* transaction = nullptr;
    if (const int status = mdb_txn_begin(environment_, nullptr, 0, &transaction); status != 0) return status;
    for (const auto& [name, content] : changes) {
      MDB_val key = value_of(name);
      MDB_val value = content ? value_of(*content) : MDB_val{};
      const int status = content ? mdb_put(transaction, database_, &key, &value, 0)
                                 : mdb_del(transaction, database_, &key, nullptr);
      if (status != 0 && status != MDB_NOTFOUND) {
        mdb_txn_abort(transaction);
        return status;
      }
    }
    return mdb_txn_commit(transaction);
  }

  std::string directory_;
  WorkerPool writer_thread_{1};
  PoolWorkers writer_;
  Mutex using_thread_;
  std::size_t map_bytes_ = first_map_bytes;  // As last asked for.
  Result<void> mapped_;                      // A failed resize leaves no map at all.
  MDB_env* environment_ = nullptr;
  MDB_dbi database_ = 0;
  MDB_txn* reader_ = nullptr;  // Reset between reads, so that it pins no old pages.
  int read_depth_ = 0;
};

}  // namespace

Result<std::unique_ptr<Kv>> open_lmdb(Loop& loop, const std::string& directory) {
  auto kv = std::make_unique<LmdbKv>(loop, directory);
  TRY(kv->open());
  return kv;
}

}  // namespace restante::real
