#include <sqlite3.h>

#include <span>

#include "io/text.h"
#include "real/databases/sql_connection.h"
#include "real/loop.h"

namespace restante::real {
namespace {

class Sqlite final : public SqlConnection {
 public:
  Result<void> open(const std::string& path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
    database_.reset(opened);
    return status == SQLITE_OK ? Result<void>() : fail(path, failure().error());
  }

  Result<std::vector<Sql::Row>> query(const Statement& statement, Instant deadline) override {
    // Sites often make a new file and rename it over the old.
    int has_moved = 0;
    sqlite3_file_control(database_.get(), nullptr, SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved != 0) return fail(Errc::unavailable, "the file has been replaced");
    deadline_ = deadline;
    sqlite3_busy_timeout(database_.get(), static_cast<int>(time_until(deadline).count()));
    sqlite3_progress_handler(
        database_.get(), 10'000,
        [](void* it) { return time_until(*static_cast<Instant*>(it)) == 0s ? 1 : 0; }, &deadline_);

    sqlite3_stmt* made = nullptr;
    const std::string text = text_of(statement, [](std::size_t) { return "?"; });
    if (sqlite3_prepare_v2(database_.get(), text.c_str(), -1, &made, nullptr) != SQLITE_OK) return failure();
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> prepared(made, sqlite3_finalize);
    for (int number = 1; const std::string& value : statement.values)
      sqlite3_bind_text(made, number++, value.data(), static_cast<int>(value.size()), nullptr);
    std::vector<Sql::Row> rows;
    for (int status = 0; (status = sqlite3_step(made)) != SQLITE_DONE;) {
      if (status != SQLITE_ROW) return failure();
      if (rows.size() == Sql::max_rows) return too_many_rows();
      rows.push_back(row_of(made));
    }
    return rows;
  }

 private:
  std::unexpected<Error> failure() const { return fail(Errc::unavailable, sqlite3_errmsg(database_.get())); }

  static Sql::Row row_of(sqlite3_stmt* prepared) {
    Sql::Row row;
    for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
      const unsigned char* text = sqlite3_column_text(prepared, column);
      if (text == nullptr) continue;
      const std::span bytes(text, static_cast<std::size_t>(sqlite3_column_bytes(prepared, column)));
      row[to_lower(sqlite3_column_name(prepared, column))].assign(bytes.begin(), bytes.end());
    }
    return row;
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  Instant deadline_;
};

}  // namespace

Result<SqlConnect> sqlite_connector(const SqlOptions& options) {
  const std::string path = options.url.substr(options.url.find(':') + 1);
  if (path.empty() || path == options.url) return fail(Errc::invalid, "expected sqlite:PATH");
  return [path](Instant) -> Result<std::unique_ptr<SqlConnection>> {
    auto connection = std::make_unique<Sqlite>();
    TRY(connection->open(path));
    return connection;
  };
}

}  // namespace restante::real
