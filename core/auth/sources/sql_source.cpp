#include "core/auth/sources/database_source.h"

namespace restante::auth {
namespace {

class SqlSource final : public DatabaseSource {
 public:
  explicit SqlSource(const Options& given) : DatabaseSource(given, given.sql.queries) {}

  std::string name() const override { return "the SQL database"; }

 private:
  Result<std::vector<Sql::Row>> query(const Statement& statement) {
    return options().sql.database->query(statement, deadline());
  }

  Result<std::vector<Profile>> fetch_users(const Statement& statement, const std::string& user) override {
    std::vector<Profile> profiles;
    for (const Sql::Row& row : TRY(query(statement)))
      profiles.push_back(Profile::of(user, row, options().default_scheme));
    return profiles;
  }

  Result<std::vector<std::string>> fetch_targets(const Statement& statement) override {
    std::vector<std::string> lists;
    for (const Sql::Row& row : TRY(query(statement))) {
      if (row.size() > 1) return fail(Errc::unavailable, "the query for an alias must give one column");
      if (!row.empty()) lists.push_back(row.begin()->second);
    }
    return lists;
  }

  Result<bool> fetch_any(const Statement& statement) override { return !TRY(query(statement)).empty(); }
};

}  // namespace

std::unique_ptr<Source> make_sql_source(const Options& options) {
  return std::make_unique<SqlSource>(options);
}

}  // namespace restante::auth
