#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/clock.h"
#include "io/port.h"
#include "io/result.h"

// Where a site keeps its users. Unlike other ports, one of these serves all loops. Calls suspend until their
// deadline at most, and heed cancellation. Errc::unavailable stands for every way of getting no answer.
namespace restante {

// Text with holes. The port binds or escapes the values, so they are never taken for more than data.
struct Statement {
  std::vector<std::string> pieces;  // One more than there are values.
  std::vector<std::string> values;
};

class Sql : public Port {
 public:
  using Row = std::map<std::string, std::string, std::less<>>;  // By column, in lower case. NULL is left out.
  static constexpr std::size_t max_rows = 1000;

  virtual Result<std::vector<Row>> query(const Statement& statement, Instant deadline) = 0;
};

class Ldap : public Port {
 public:
  struct Entry {
    std::string dn;
    std::map<std::string, std::vector<std::string>, std::less<>> attributes;  // Named in lower case.
  };
  static constexpr std::size_t max_entries = 1000;

  virtual Result<std::vector<Entry>> search(const Statement& filter,
                                            const std::vector<std::string>& attributes, Instant deadline) = 0;
  // Errc::denied if the server says that the password is wrong.
  virtual Result<void> bind(const std::string& dn, const std::string& password, Instant deadline) = 0;
};

}  // namespace restante
