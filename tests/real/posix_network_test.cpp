#include "real/posix_network.h"

#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "io/stream_reader.h"
#include "tests/support/run_real.h"
#include "tests/support/temp_directory.h"

namespace restante::real {
namespace {

constexpr Duration patience = 20s;

Result<void> greet_one(Listener& listener, const std::string& greeting) {
  return TRY(listener.accept())->write(greeting + "\n", never);
}

// What a new client hears. With `listener`, this loop is the one that greets it.
std::string greeting_at(Network& network, const Endpoint& endpoint, Listener* listener = nullptr) {
  const Result<std::string> heard = [&]() -> Result<std::string> {
    const auto stream = TRY(network.connect(endpoint, deadline_in(patience)));
    if (listener != nullptr) TRY(greet_one(*listener, "here"));
    return StreamReader(*stream, patience).line(100);
  }();
  return heard.value_or(outcome(heard));
}

TEST(PosixNetwork, TwoLoopsShareAListenerThatOutlivesTheSecond) {
  const TempDirectory directory;
  for (const Endpoint& wanted : {Endpoint{.host = "127.0.0.1"}, Endpoint{.path = directory.path() + "/s"}}) {
    run_real([&](Machine& first) -> Result<void> {
      const auto listener = TRY(first.network().listen(wanted));
      const Endpoint bound = listener->endpoint();
      Machine second(first.loop().pool());
      TRY(second.network().share_listeners_of(first.network()));
      std::jthread thread([&] {
        run_real(second, [&](Machine&) -> Result<void> {
          return greet_one(*TRY(second.network().listen(bound)), "there");
        });
      });
      EXPECT_EQ(greeting_at(first.network(), bound), "there");
      second.loop().stop();
      thread.join();
      EXPECT_EQ(greeting_at(first.network(), bound, listener.get()), "here");
      return {};
    });
  }
}

TEST(PosixNetwork, ReplacesAStaleSocketAtAnyDepthAndRemovesItsOwn) {
  const TempDirectory directory;
  for (const std::size_t length : {1UZ, 200UZ}) {
    run_real([&](Machine& machine) -> Result<void> {
      const std::string folder = directory.path() + "/" + std::string(length, 'd');
      const Endpoint endpoint{.path = folder + "/socket"};
      TRY(machine.ports().disk.apply(DiskBatch().make_directory(folder)));
      EXPECT_EQ(::mknod(endpoint.path.c_str(), S_IFSOCK | 0600, 0), 0);  // What a killed server leaves.
      EXPECT_FAILS(Errc::closed, machine.network().connect(endpoint, deadline_in(patience)));

      auto listener = TRY(machine.network().listen(endpoint));
      EXPECT_EQ(greeting_at(machine.network(), endpoint, listener.get()), "here");
      EXPECT_FAILS(Errc::busy, machine.network().listen(endpoint));
      listener.reset();
      EXPECT_TRUE(std::filesystem::is_empty(folder));
      return {};
    });
  }
}

TEST(PosixNetwork, RefusesAPathThatHoldsAFileOrIsTooLong) {
  const TempDirectory directory;
  run_real([&](Machine& machine) -> Result<void> {
    const std::string file = directory.path() + "/file";
    TRY(machine.ports().disk.apply(DiskBatch().create(file, "precious")));
    EXPECT_FAILS(Errc::busy, machine.network().listen({.path = file}));
    EXPECT_EQ(machine.ports().disk.read_one({file, 0, 100}).value_or(""), "precious");
    EXPECT_FAILS(Errc::invalid, machine.network().listen({.path = file + std::string(200, 'x')}));
    return {};
  });
}

}  // namespace
}  // namespace restante::real
