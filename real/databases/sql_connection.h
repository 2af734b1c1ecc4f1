#pragma once

#include <functional>

#include "real/databases/sql.h"

// One for each library. Their calls block.
namespace restante::real {

class SqlConnection : public Port {
 public:
  virtual Result<std::vector<Sql::Row>> query(const Statement& statement, Instant deadline) = 0;
};

using SqlConnect = std::function<Result<std::unique_ptr<SqlConnection>>(Instant deadline)>;

// Errc::invalid for a bad URL. The message leaves the URL out, which may hold a password.
Result<SqlConnect> postgresql_connector(const SqlOptions& options);
Result<SqlConnect> mariadb_connector(const SqlOptions& options);
Result<SqlConnect> sqlite_connector(const SqlOptions& options);

// With `hole(N)` for the Nth value, from 1.
std::string text_of(const Statement& statement, const std::function<std::string(std::size_t)>& hole);
std::unexpected<Error> too_many_rows();

}  // namespace restante::real
