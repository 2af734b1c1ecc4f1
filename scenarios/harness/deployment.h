#pragma once

#include "core/server/server.h"
#include "scenarios/harness/script.h"

namespace restante::scenarios {

// Where a script is played: simulated hosts, or real processes.
class Deployment : public Port {
 public:
  using Command = std::function<Result<void>(mail::Context&)>;

  virtual const Ports& ports() = 0;  // Of the clients.
  virtual const server::Endpoints& endpoints(std::size_t server) = 0;
  // Errc::outcome_unknown if it is killed.
  virtual Result<void> run_command(std::size_t server, const std::string& name, const Command& command) = 0;

  virtual Result<void> wait_until_ready() = 0;
  virtual void begin_faults() = 0;
  virtual void arm(const Step& fault) = 0;
  // Ends the faults, crashes all servers once more, and waits until they are back and late writes have
  // landed.
  virtual Result<void> settle() = 0;

  // The rest only makes a simulation better.
  virtual bool is_in_service(std::size_t /*server*/) { return true; }
  // The process of that name on the server's host has just answered a step.
  virtual void has_answered(std::size_t /*server*/, const std::string& /*process*/) {}
  virtual Duration elapsed() { return {}; }
  virtual void act_as(std::string_view /*client*/) {}  // For the calling fiber.
  virtual void note(std::string_view /*who*/, std::string_view /*what*/) {}
};

}  // namespace restante::scenarios
