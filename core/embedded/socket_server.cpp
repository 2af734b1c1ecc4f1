#include "core/embedded/socket_server.h"

#include "core/embedded/socket_protocol.h"
#include "core/wire/acceptor.h"
#include "io/task_group.h"

namespace restante::embedded {
namespace {

constexpr std::size_t max_connections = 1024;

template <class T>
Answer answer_with(Result<T> result) {
  if (!result) return {.error = std::move(result).error()};
  if constexpr (std::same_as<T, Version>) return {.view = {.version = *result}};
  if constexpr (std::same_as<T, ObjectView>) return {.view = *std::move(result)};
  if constexpr (std::same_as<T, Listing>) return {.listing = *std::move(result)};
  if constexpr (std::same_as<T, std::vector<StoreFlaw>>) return {.flaws = *std::move(result)};
  return {};
}

std::vector<Answer> execute(ObjectStore& store, const Request& request) {
  std::vector<Answer> answers;
  switch (request.call) {
    case Request::Call::write:
      for (auto& result : store.write(request.writes)) answers.push_back(answer_with(std::move(result)));
      return answers;
    case Request::Call::read:
      for (auto& result : store.read(request.reads)) answers.push_back(answer_with(std::move(result)));
      return answers;
    case Request::Call::sync:
      return {answer_with(store.sync())};
    case Request::Call::list:
      return {answer_with(store.list(request.list))};
    case Request::Call::lock:
      return {answer_with(store.lock(request.lock))};
    case Request::Call::notify:
      return {answer_with(store.notify(request.object))};
    case Request::Call::scrub:
      return {answer_with(store.scrub(request.part, request.repair))};
    case Request::Call::compact:
      return {answer_with(store.compact())};
    default:
      return {answer_with<void>(fail(Errc::unsupported, "the server does not know this call"))};
  }
}

Result<void> forward_wake_ups(wire::Connection& connection, ObjectStore& store, const ObjectId& object) {
  const Result<std::unique_ptr<Watch>> watch = store.watch(object);
  TRY(send(connection, Reply{.answers = {watch ? Answer{} : Answer{.error = watch.error()}}}));
  if (!watch) return {};

  TaskGroup both;
  both.spawn([&] {
    while ((*watch)->next(never) && connection.stream().write("!", never)) {
    }
    both.cancel();
  });
  both.spawn([&] {
    std::array<char, 1> never_sent{};
    (void)connection.stream().read(never_sent, never);
    both.cancel();
  });
  both.join();
  return {};
}

Result<void> converse(wire::Connection& connection, ObjectStore& store, std::uint64_t incarnation) {
  TRY(send(connection, Reply{.incarnation = incarnation}));
  while (!is_cancelled()) {
    const Request request = TRY(receive<Request>(connection));
    if (request.call == Request::Call::watch) return forward_wake_ups(connection, store, request.object);
    TRY(send(connection, Reply{.answers = execute(store, request)}));
  }
  return {};
}

}  // namespace

void serve_socket(const Ports& ports, Listener& listener, ObjectStore& store) {
  const std::uint64_t incarnation = ports.random.next();
  wire::accept_connections(listener, max_connections, ports.log, [&](std::unique_ptr<Stream> stream) {
    wire::Connection connection(std::move(stream), Duration::max());
    (void)converse(connection, store, incarnation);
  });
}

}  // namespace restante::embedded
