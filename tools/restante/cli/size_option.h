#pragma once

#include <CLI/CLI.hpp>

#include "tools/restante/cli/decimal_option.h"

namespace restante::program {

// A decimal number, with or without a unit.
void add_size_option(CLI::App& command, const char* name, auto& target, const char* help) {
  const auto read_number = [](std::string& given) {
    std::string number = given.substr(0, given.find_first_not_of("0123456789-.,"));
    const std::string unit = given.substr(number.size());
    std::string complaint = decimal()(number);
    given = number + unit;
    return complaint;
  };
  command.add_option(name, target, help)
      ->transform(CLI::AsSizeValue(false))
      ->transform(CLI::Validator(read_number, ""));
}

}  // namespace restante::program
