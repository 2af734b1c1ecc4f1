#include "io/stream_reader.h"
#include "io/task_group.h"
#include "tests/contracts/sides.h"

namespace restante {
namespace {

constexpr Duration patience = 20s;

std::vector<Endpoint> endpoints_in(const std::string& directory) {
  return {{.host = "127.0.0.1"}, {.path = directory + "/socket"}};
}

using Conversation =
    std::function<Result<void>(std::unique_ptr<Stream> client, std::unique_ptr<Stream> server)>;

Result<void> over_tcp_and_unix(const Ports& ports, const std::string& directory, const Conversation& talk) {
  for (const Endpoint& endpoint : endpoints_in(directory)) {
    const auto listener = TRY(ports.network.listen(endpoint));
    auto client = TRY(ports.network.connect(listener->endpoint(), deadline_in(patience)));
    auto server = TRY(listener->accept());
    EXPECT_EQ(client->peer(), listener->endpoint());
    EXPECT_TRUE(server->peer().is_local());
    TRY(talk(std::move(client), std::move(server)));
  }
  return {};
}

// Kernel buffers differ, so only a failure shows that they are full.
Result<void> write_until_failure(Stream& stream, Duration each) {
  const std::string block(64 << 10, 'x');
  while (true) TRY(stream.write(block, deadline_in(each)));
}

TEST_P(NetworkContract, CarriesMoreThanItsBuffersBothWaysAtOnce) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    const std::string bytes = ports.random.bytes(6 << 20);
    TRY(over_tcp_and_unix(ports, directory, [&](auto client, auto server) -> Result<void> {
      in_parallel(4, [&](std::size_t i) {
        Stream& stream = i % 2 == 0 ? *client : *server;
        if (i < 2) {
          EXPECT_OK(stream.write(bytes, never));
        } else {
          EXPECT_TRUE(StreamReader(stream, patience).exactly(bytes.size()).value_or("") == bytes);
        }
      });
      return {};
    }));
    return {};
  });
}

TEST_P(NetworkContract, DeliversWhatWasSentBeforeAClose) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(over_tcp_and_unix(ports, directory, [](auto client, auto server) -> Result<void> {
      TRY(client->write("bye", never));
      client.reset();
      StreamReader reader(*server, patience);
      EXPECT_EQ(reader.exactly(3).value_or(""), "bye");
      EXPECT_FAILS(Errc::closed, reader.peek());
      EXPECT_FAILS(Errc::closed, write_until_failure(*server, patience));
      return {};
    }));
    return {};
  });
}

TEST_P(NetworkContract, WaitsEndAtTheirDeadlineAndLeaveTheStreamUsable) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(over_tcp_and_unix(ports, directory, [](auto client, auto server) -> Result<void> {
      StreamReader reader(*server, 10ms);
      EXPECT_FAILS(Errc::timed_out, reader.peek());
      EXPECT_FAILS(Errc::timed_out, write_until_failure(*client, 10ms));
      reader.set_patience(patience);
      EXPECT_EQ(reader.exactly(2).value_or(""), "xx");
      return {};
    }));
    return {};
  });
}

TEST_P(NetworkContract, ACancelledFiberCanStillSayGoodbye) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    TRY(over_tcp_and_unix(ports, directory, [](auto client, auto server) -> Result<void> {
      TaskGroup group;
      group.spawn([&] {
        EXPECT_FAILS(Errc::cancelled, StreamReader(*server, patience).peek());
        EXPECT_OK(server->write("bye\n", never));
      });
      TRY(sleep_for(1ms));
      group.cancel_and_join();
      EXPECT_EQ(StreamReader(*client, patience).line(10).value_or(""), "bye");
      return {};
    }));
    return {};
  });
}

TEST_P(NetworkContract, AnAddressIsTakenExactlyWhileItsListenerLives) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    for (const Endpoint& endpoint : endpoints_in(directory)) {
      auto listener = TRY(ports.network.listen(endpoint));
      const Endpoint bound = listener->endpoint();
      EXPECT_TRUE(bound.is_unix() || bound.port != 0);
      EXPECT_FAILS(Errc::busy, ports.network.listen(bound));
      listener.reset();
      EXPECT_FAILS(Errc::closed, ports.network.connect(bound, deadline_in(patience)));
      EXPECT_OK(ports.network.listen(bound));
    }
    return {};
  });
}

TEST_P(NetworkContract, CancellationEndsAccept) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    for (const Endpoint& endpoint : endpoints_in(directory)) {
      const auto listener = TRY(ports.network.listen(endpoint));
      TaskGroup group;
      group.spawn([&] { EXPECT_FAILS(Errc::cancelled, listener->accept()); });
      TRY(sleep_for(1ms));
      group.cancel_and_join();
    }
    return {};
  });
}

TEST_P(NetworkContract, NobodyListensInAMissingDirectory) {
  with_ports([](const Ports& ports, const std::string& directory) -> Result<void> {
    for (const std::size_t length : {1UZ, 150UZ}) {
      const Endpoint endpoint{.path = directory + "/" + std::string(length, 'd') + "/socket"};
      EXPECT_FAILS(Errc::closed, ports.network.connect(endpoint, deadline_in(patience)));
    }
    return {};
  });
}

}  // namespace
}  // namespace restante
