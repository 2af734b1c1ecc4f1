#include "real/databases/sql.h"

#include <fmt/format.h>

#include "real/connection_pool.h"
#include "real/databases/sql_connection.h"

namespace restante::real {
namespace {

class PooledSql final : public Sql {
 public:
  PooledSql(std::size_t connections, SqlConnect connect) : pool_(connections, std::move(connect)) {}

  Result<std::vector<Row>> query(const Statement& statement, Instant deadline) override {
    return pool_.run<std::vector<Row>>(
        [statement, deadline](SqlConnection& it) { return it.query(statement, deadline); }, deadline);
  }

 private:
  ConnectionPool<SqlConnection> pool_;
};

Result<SqlConnect> connector_for(const SqlOptions& options) {
  const std::string scheme = options.url.substr(0, options.url.find(':'));
  if (scheme == "postgresql" || scheme == "postgres") return postgresql_connector(options);
  if (scheme == "mysql" || scheme == "mariadb") return mariadb_connector(options);
  if (scheme == "sqlite") return sqlite_connector(options);
  return fail(Errc::invalid, "expected a URL that begins with postgresql://, mysql:// or sqlite:");
}

}  // namespace

std::string text_of(const Statement& statement, const std::function<std::string(std::size_t)>& hole) {
  std::string text = statement.pieces.front();
  for (std::size_t i = 1; i < statement.pieces.size(); ++i) text += hole(i) + statement.pieces[i];
  return text;
}

std::unexpected<Error> too_many_rows() {
  return fail(Errc::unavailable, fmt::format("the query gives more than {} rows", Sql::max_rows));
}

Result<std::unique_ptr<Sql>> open_sql(const SqlOptions& options) {
  return std::make_unique<PooledSql>(options.connections, TRY(connector_for(options)));
}

}  // namespace restante::real
