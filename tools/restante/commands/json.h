#pragma once

#include <nlohmann/json.hpp>

#include <iostream>

namespace restante::program {

// A mailbox name need not be UTF-8.
inline void print_json(const nlohmann::json& value) {
  std::cout << value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace restante::program
