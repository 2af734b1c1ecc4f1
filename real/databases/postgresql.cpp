#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>

#include "io/text.h"
#include "real/databases/sql_connection.h"
#include "real/loop.h"

namespace restante::real {
namespace {

class Postgresql final : public SqlConnection {
 public:
  Result<void> connect(const SqlOptions& options, bool needs_tls) {
    const std::string seconds = std::to_string(options.timeout.count());
    const std::string trusted = needs_tls ? options.transport.trusted_file() : "";
    // What the URL says comes later, and so wins. An empty value is none.
    const std::array<const char*, 8> names{"connect_timeout",
                                           "client_encoding",
                                           "fallback_application_name",
                                           "password",
                                           "sslmode",
                                           "sslrootcert",
                                           "dbname",
                                           nullptr};
    const std::array<const char*, 8> values{seconds.c_str(),
                                            "UTF8",
                                            "restante",
                                            options.password.c_str(),
                                            needs_tls ? "verify-full" : "",
                                            trusted.c_str(),
                                            options.url.c_str(),
                                            nullptr};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) return failure();
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    return {};
  }

  Result<std::vector<Sql::Row>> query(const Statement& statement, Instant deadline) override {
    std::vector<const char*> values;
    values.reserve(statement.values.size());
    for (const std::string& value : statement.values) values.push_back(value.c_str());
    const std::string text =
        text_of(statement, [](std::size_t number) { return fmt::format("${}", number); });
    if (PQsendQueryParams(connection_.get(), text.c_str(), static_cast<int>(values.size()), nullptr,
                          values.data(), nullptr, nullptr, 0) == 0)
      return failure();
    PQsetSingleRowMode(connection_.get());
    std::vector<Sql::Row> rows;
    while (const Answer answer = TRY(next_answer(deadline))) {
      const ExecStatusType status = PQresultStatus(answer.get());
      if (status == PGRES_TUPLES_OK) continue;
      if (status != PGRES_SINGLE_TUPLE)
        return fail(Errc::unavailable, collapse_spaces(PQresultErrorMessage(answer.get())));
      if (rows.size() == Sql::max_rows) return too_many_rows();
      rows.push_back(row_of(answer.get()));
    }
    return rows;
  }

 private:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  std::unexpected<Error> failure() const {
    return fail(Errc::unavailable, collapse_spaces(PQerrorMessage(connection_.get())));
  }

  // The library by itself would wait for ever for a server that is stopped.
  Result<Answer> next_answer(Instant deadline) {
    while (PQisBusy(connection_.get()) != 0) {
      pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
      if (::poll(&socket, 1, static_cast<int>(time_until(deadline).count())) == 0)
        return fail(Errc::unavailable, "no answer has come in time");
      if (PQconsumeInput(connection_.get()) == 0) return failure();
    }
    return Answer(PQgetResult(connection_.get()), PQclear);
  }

  static Sql::Row row_of(const PGresult* answer) {
    Sql::Row row;
    for (int column = 0; column < PQnfields(answer); ++column) {
      if (PQgetisnull(answer, 0, column) == 0)
        row[to_lower(PQfname(answer, column))] = PQgetvalue(answer, 0, column);
    }
    return row;
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

// Without a host in the URL, the environment may name one. On a Unix socket the library uses no TLS anyway.
bool needs_tls(const PQconninfoOption* parsed, const Transport& transport) {
  std::map<std::string_view, std::string> given;
  for (; parsed->keyword != nullptr; ++parsed)
    given[parsed->keyword] = parsed->val != nullptr ? parsed->val : "";
  // The operator has chosen. A file of certificates would make "require" check them too.
  if (!given["sslmode"].empty() && !given["sslmode"].starts_with("verify")) return false;
  return !given["sslmode"].empty() ||
         transport.needs_tls(given[given["hostaddr"].empty() ? "host" : "hostaddr"]);
}

}  // namespace

Result<SqlConnect> postgresql_connector(const SqlOptions& options) {
  PQconninfoOption* parsed = PQconninfoParse(options.url.c_str(), nullptr);
  if (parsed == nullptr) return fail(Errc::invalid, "expected a URL such as postgresql://USER@HOST/DATABASE");
  const bool uses_tls = needs_tls(parsed, options.transport);
  PQconninfoFree(parsed);
  return [options, uses_tls](Instant) -> Result<std::unique_ptr<SqlConnection>> {
    auto connection = std::make_unique<Postgresql>();
    TRY(connection->connect(options, uses_tls));
    return connection;
  };
}

}  // namespace restante::real
