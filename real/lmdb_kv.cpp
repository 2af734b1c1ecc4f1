#include "real/lmdb_kv.h"

#include <fmt/core.h>
#include <lmdb.h>

#include "io/sync.h"

namespace restante::real {
namespace {

constexpr std::size_t first_map_bytes = 16UZ << 20;

MDB_val value_of(std::string_view bytes) {
  // NOLINTNEXTLINE(*-const-cast): LMDB has one type for input and output.
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

std::string_view view_of(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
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
          TRY(check(mdb_env_create(&environment_)));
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
      MDB_val name = value_of(key);
      MDB_val value{};
      const int status = mdb_get(reader_, database_, &name, &value);
      if (status == 0) found = view_of(value);
      return status;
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
      status = mdb_cursor_get(cursor, &key, &value, first.empty() ? MDB_FIRST : MDB_SET_RANGE);
      while (status == 0 && visit(view_of(key), view_of(value))) {
        status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
      }
      mdb_cursor_close(cursor);
      return status;
    });
  }

  Result<void> commit(const Changes& changes, Site /*site*/) override {
    TRY(check_keys(changes));
    const Mutex::Lock lock(committing_);
    while (true) {
      const int status = offload([&] { return write(changes); }, writer_);
      if (status != MDB_MAP_FULL) return check(status);
      // Growing needs all transactions ended. Reads never suspend, so here none is open.
      MDB_envinfo info{};
      TRY(check(mdb_env_info(environment_, &info)));
      TRY(check(mdb_env_set_mapsize(environment_, info.me_mapsize * 2)));
    }
  }

 private:
  Result<void> check(int status) const {
    if (status == 0) return {};
    if (status > 0) return system_failure(directory_, status);
    return fail(status == MDB_VERSION_MISMATCH ? Errc::unsupported : Errc::corrupt,
                fmt::format("{}: {}", directory_, mdb_strerror(status)));
  }

  // A visitor may read again, inside the same snapshot.
  Result<void> in_snapshot(const auto& read) {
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
  Mutex committing_;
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
