#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/wire/connection.h"

// Messages between our own processes: a length in hex on a line of its own, then that many bytes.
namespace restante::wire {

Result<void> send_frame(Connection& connection, std::string_view bytes);

// Errc::invalid for anything but a frame of up to `limit` bytes.
Result<std::string> receive_frame(Connection& connection, std::uint64_t limit);

}  // namespace restante::wire
