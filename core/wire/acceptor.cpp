#include "core/wire/acceptor.h"

#include "io/task_group.h"

namespace restante::wire {

void accept_connections(Listener& listener, std::size_t limit, Log& log,
                        const std::function<void(std::unique_ptr<Stream>)>& serve) {
  WaitQueue one_left;
  TaskGroup clients;
  while (one_left.wait_until([&] { return clients.size() < limit; }) && !is_cancelled()) {
    Result<std::unique_ptr<Stream>> stream = listener.accept();
    if (stream && !has_room_for_fibers())
      stream = fail(Errc::unavailable, "no memory is left for a connection");
    if (stream) {
      clients.spawn([&, stream = *std::move(stream)]() mutable {
        serve(std::move(stream));
        one_left.wake_one();
      });
      yield();
    } else if (!is_cancelled()) {
      log.warn("accept_failed", {{"on", listener.endpoint().text()}, {"error", stream.error().message}});
      (void)sleep_for(1s);
    }
  }
  clients.cancel_and_join();
}

}  // namespace restante::wire
