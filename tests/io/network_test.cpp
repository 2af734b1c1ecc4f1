#include "io/network.h"

#include "tests/support/results.h"

namespace restante {
namespace {

Endpoint parsed(std::string_view text) { return Endpoint::parse(text).value_or(Endpoint()); }

TEST(Endpoint, ParsesEverySpelling) {
  EXPECT_EQ(parsed("mail.example:143"), (Endpoint{.host = "mail.example", .port = 143}));
  EXPECT_EQ(parsed("[::1]:65535"), (Endpoint{.host = "::1", .port = 65535}));
  EXPECT_EQ(parsed("0"), Endpoint{.host = "127.0.0.1"});
  EXPECT_EQ(parsed("unix:socket"), Endpoint{.path = "socket"});
  EXPECT_EQ(parsed("./a:1"), Endpoint{.path = "./a:1"});
}

TEST(Endpoint, PrintsWhatItParses) {
  for (const char* text : {"mail.example:143", "[::1]:0", "unix:/run/socket"})
    EXPECT_EQ(parsed(text).text(), text);
}

TEST(Endpoint, RefusesWhatIsNoAddress) {
  for (const char* text : {"", "host", "host:", ":143", "host:65536", "host:-1", "host:1x", "::1:143", "[]:1",
                           "[::1]", "[::1:143", "unix:"}) {
    EXPECT_FAILS(Errc::invalid, Endpoint::parse(text)) << text;
  }
}

TEST(Endpoint, OnlyLoopbackAddressesAndUnixSocketsAreLocal) {
  for (const char* text : {"143", "127.1.2.3:1", "[::1]:1", "[::ffff:127.0.0.1]:1", "/socket"}) {
    EXPECT_TRUE(parsed(text).is_local()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "192.0.2.1:1", "[::]:1", "127.mail.example:1"}) {
    EXPECT_FALSE(parsed(text).is_local()) << text;
  }
}

}  // namespace
}  // namespace restante
