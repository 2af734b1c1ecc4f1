#include "core/chunks/control_socket.h"

#include "core/wire/acceptor.h"
#include "core/wire/frame.h"
#include "io/scheduler.h"

namespace restante::chunks {
namespace {

constexpr std::size_t max_connections = 64;
constexpr std::uint64_t max_frame_bytes = 4 * max_chunk_bytes;

Result<void> converse(wire::Connection& connection, const Control& control) {
  while (!is_cancelled()) {
    const Result<Command> command =
        codec::decode<Command>(TRY(wire::receive_frame(connection, max_frame_bytes)));
    Result<Outcome> outcome = command ? control(*command) : std::unexpected(command.error());
    TRY(wire::send_frame(connection,
                         codec::encode(outcome ? std::move(*outcome) : Outcome{.error = outcome.error()})));
  }
  return {};
}

Result<Outcome> exchange(wire::Connection& connection, const Command& command) {
  TRY(wire::send_frame(connection, codec::encode(command)));
  return codec::decode<Outcome>(TRY(wire::receive_frame(connection, max_frame_bytes)));
}

}  // namespace

void answer_commands(Listener& listener, Log& log, const Control& control) {
  wire::accept_connections(listener, max_connections, log, [&](std::unique_ptr<Stream> stream) {
    wire::Connection connection(std::move(stream), Duration::max());
    (void)converse(connection, control);
  });
}

Control remote_control(std::unique_ptr<Stream> stream) {
  return [connection = std::make_shared<wire::Connection>(std::move(stream), Duration::max())](
             const Command& command) -> Result<Outcome> {
    Result<Outcome> outcome = exchange(*connection, command);
    if (failed_with(outcome, Errc::closed))
      return fail(Errc::closed, "the process that had the store open has ended");
    if (outcome && outcome->error) return std::unexpected(*outcome->error);
    return outcome;
  };
}

}  // namespace restante::chunks
