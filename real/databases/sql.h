#pragma once

#include <memory>
#include <string>

#include "io/user_databases.h"
#include "real/databases/transport.h"

namespace restante::real {

struct SqlOptions {
  std::string url;       // postgresql://…, mysql://… or sqlite:PATH.
  std::string password;  // Unless the URL has it.
  Transport transport;
  std::size_t connections = 4;
  std::chrono::seconds timeout{5};
};

// Connects only when it is asked something. Errc::invalid for a bad URL.
Result<std::unique_ptr<Sql>> open_sql(const SqlOptions& options);

}  // namespace restante::real
