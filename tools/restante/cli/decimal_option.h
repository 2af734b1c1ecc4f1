#pragma once

#include <CLI/CLI.hpp>

#include "io/text.h"

namespace restante::program {

// For Option::transform(). CLI11 by itself takes 010 for 8, and -1 or too many digits for the largest number.
inline CLI::Validator decimal() {
  return {[](std::string& given) {
            const std::optional<std::uint64_t> number = parse_number<std::uint64_t>(given);
            if (number) given = std::to_string(*number);
            return number ? "" : "expected a whole number from 0";
          },
          ""};
}

}  // namespace restante::program
