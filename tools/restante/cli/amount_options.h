#pragma once

#include <CLI/CLI.hpp>

namespace restante::program {

// CLI11 by itself would take -1 for the largest number.
inline CLI::Validator whole_amount() {
  return {[](const std::string& given) {
            return given.find_first_of("-.,") == std::string::npos ? "" : "expected a whole number from 0";
          },
          ""};
}

void add_size_option(CLI::App& command, const char* name, auto& target, const char* help) {
  command.add_option(name, target, help)->transform(CLI::AsSizeValue(false))->transform(whole_amount());
}

}  // namespace restante::program
