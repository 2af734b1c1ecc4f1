#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "io/port.h"

namespace restante {

// One event a call, with named values. Values may hold anything a client sent: the port escapes them.
// Does not suspend.
class Log : public Port {
 public:
  enum class Level : std::uint8_t { info, warning };
  struct Field {
    std::string_view name;
    std::string_view value;
  };
  using Fields = std::initializer_list<Field>;

  virtual void write(Level level, std::string_view event, Fields fields) = 0;

  void info(std::string_view event, Fields fields) { write(Level::info, event, fields); }
  void warn(std::string_view event, Fields fields) { write(Level::warning, event, fields); }
};

}  // namespace restante
