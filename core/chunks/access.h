#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/chunks/control.h"
#include "core/chunks/options.h"
#include "core/chunks/peers/options.h"
#include "io/ports.h"

// The ways to a chunk store by its directory. Each waits a while for a command that has it open.
namespace restante::chunks {

enum class Purpose : std::uint8_t {
  look,     // Errc::not_found where there is no store.
  migrate,  // Likewise. With no server, the migration runs in this process, and other commands can reach it.
  add,      // Creates the store.
};

// Runs `body` on the store, through the process that serves it if there is one.
Result<void> with_control(const Ports& ports, const std::string& root, Options options, Purpose purpose,
                          const std::function<Result<void>(const Control&)>& body);

// Serves the store, creating it if need be, until `while_serving` returns. That is told where peers can
// connect, if there are any.
Result<void> serve(const Ports& ports, const std::string& root, const Options& options,
                   const peers::Options& peers,
                   const std::function<Result<void>(const std::optional<Endpoint>&)>& while_serving);

}  // namespace restante::chunks
