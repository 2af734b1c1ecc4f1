#include <mysql.h>

#include "io/network.h"
#include "io/text.h"
#include "real/databases/sql_connection.h"

namespace restante::real {
namespace {

struct MariadbAddress {
  std::string user;
  std::string password;
  Endpoint server{"localhost", 3306};  // The library takes that name for its Unix socket.
  std::string database;
  std::string ca_file;  // Empty for no TLS.
};

Result<MariadbAddress> parse_mariadb_url(std::string_view url) {
  const auto malformed = fail(
      Errc::invalid, "expected a URL such as mysql://USER@HOST:PORT/DATABASE, perhaps with ?socket=PATH");
  take_until(url, ':');
  if (!take_prefix(url, "//")) return malformed;
  std::string_view path = take_until(url, '?');
  std::string_view host = take_until(path, '/');
  MariadbAddress address{.database = unescape_hex(path, '%')};
  if (const std::size_t at = host.rfind('@'); at != std::string_view::npos) {
    std::string_view login = host.substr(0, at);
    address.user = unescape_hex(take_until(login, ':'), '%');
    address.password = unescape_hex(login, '%');
    host.remove_prefix(at + 1);
  }
  if (!host.empty()) {
    const bool has_port = host.contains(':') && !host.ends_with(']');
    const Result<Endpoint> server = Endpoint::parse(std::string(host) + (has_port ? "" : ":3306"));
    if (!server) return malformed;
    address.server = *server;
  }
  while (!url.empty()) {
    std::string_view value = take_until(url, '&');
    const std::string_view name = take_until(value, '=');
    if (name != "socket") return malformed;
    address.server.path = unescape_hex(value, '%');
  }
  return address;
}

class Mariadb final : public SqlConnection {
 public:
  Result<void> connect(const MariadbAddress& address, std::chrono::seconds timeout) {
    MYSQL* mysql = connection_.get();
    const auto seconds = static_cast<unsigned>(timeout.count());
    for (const mysql_option option :
         {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT})
      mysql_options(mysql, option, &seconds);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    const unsigned off = 0;
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &off);  // Else the server could ask for our files.
    if (!address.ca_file.empty()) {
      const my_bool on = 1;
      mysql_options(mysql, MYSQL_OPT_SSL_CA, address.ca_file.c_str());
      mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &on);
      mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
    }
    const Endpoint& server = address.server;
    if (mysql_real_connect(mysql, server.host.c_str(), address.user.c_str(), address.password.c_str(),
                           address.database.c_str(), server.port,
                           server.is_unix() ? server.path.c_str() : nullptr, 0) == nullptr ||
        mysql_autocommit(mysql, 1) != 0)  // Else it would see the tables as they were at its first query.
      return fail(Errc::unavailable, mysql_error(mysql));
    return {};
  }

  Result<std::vector<Sql::Row>> query(const Statement& statement, Instant /*deadline*/) override {
    MYSQL_STMT* prepared = TRY(prepare(text_of(statement, [](std::size_t) { return "?"; })));
    std::vector<std::string> values = statement.values;
    std::vector<MYSQL_BIND> bound(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) bind_to(bound[i], values[i]);
    if (mysql_stmt_param_count(prepared) != values.size())
      return fail(Errc::unavailable, "the query has a ? of its own");
    if (mysql_stmt_bind_param(prepared, bound.data()) != 0 || mysql_stmt_execute(prepared) != 0)
      return failure(prepared);
    return fetch_rows(prepared);
  }

 private:
  using Prepared = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;

  static std::unexpected<Error> failure(MYSQL_STMT* prepared) {
    return fail(Errc::unavailable, mysql_stmt_error(prepared));
  }

  static void bind_to(MYSQL_BIND& bound, std::string& text) {
    bound.buffer_type = MYSQL_TYPE_STRING;
    bound.buffer = text.data();
    bound.buffer_length = text.size();
  }

  Result<MYSQL_STMT*> prepare(const std::string& text) {
    if (const auto known = prepared_.find(text); known != prepared_.end()) return known->second.get();
    Prepared made(mysql_stmt_init(connection_.get()), mysql_stmt_close);
    if (!made) return fail(Errc::unavailable, mysql_error(connection_.get()));
    if (mysql_stmt_prepare(made.get(), text.data(), text.size()) != 0) return failure(made.get());
    return prepared_.emplace(text, std::move(made)).first->second.get();
  }

  static Result<std::vector<Sql::Row>> fetch_rows(MYSQL_STMT* prepared) {
    struct Column {
      std::string buffer = std::string(64, '\0');  // The library cannot fetch a number as text in parts.
      unsigned long length = 0;
      my_bool is_null = 0;
    };
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> names(mysql_stmt_result_metadata(prepared),
                                                                         mysql_free_result);
    if (!names) return fail(Errc::unavailable, "the query is no SELECT");
    std::vector<Column> columns(mysql_num_fields(names.get()));
    std::vector<MYSQL_BIND> bound(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      bind_to(bound[i], columns[i].buffer);
      bound[i].length = &columns[i].length;
      bound[i].is_null = &columns[i].is_null;
    }
    if (mysql_stmt_bind_result(prepared, bound.data()) != 0) return failure(prepared);
    std::vector<Sql::Row> rows;
    for (int status = 0; (status = mysql_stmt_fetch(prepared)) != MYSQL_NO_DATA;) {
      if (status != 0 && status != MYSQL_DATA_TRUNCATED) return failure(prepared);
      if (rows.size() == Sql::max_rows) return too_many_rows();
      Sql::Row& row = rows.emplace_back();
      for (unsigned i = 0; i < columns.size(); ++i) {
        if (columns[i].is_null != 0) continue;
        std::string& value = row[to_lower(mysql_fetch_field_direct(names.get(), i)->name)] =
            columns[i].buffer;
        value.resize(columns[i].length);
        MYSQL_BIND whole{};
        bind_to(whole, value);
        if (value.size() > columns[i].buffer.size() && mysql_stmt_fetch_column(prepared, &whole, i, 0) != 0)
          return failure(prepared);
      }
    }
    return rows;
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{mysql_init(nullptr), mysql_close};
  std::map<std::string, Prepared> prepared_;  // The configuration has only a few.
};

}  // namespace

Result<SqlConnect> mariadb_connector(const SqlOptions& options) {
  MariadbAddress address = TRY(parse_mariadb_url(options.url));
  if (address.password.empty()) address.password = options.password;
  if (options.transport.needs_tls(address.server.host)) address.ca_file = options.transport.trusted_file();
  return [address, timeout = options.timeout](Instant) -> Result<std::unique_ptr<SqlConnection>> {
    auto connection = std::make_unique<Mariadb>();
    TRY(connection->connect(address, timeout));
    return connection;
  };
}

}  // namespace restante::real
