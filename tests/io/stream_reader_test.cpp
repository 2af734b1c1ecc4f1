#include "io/stream_reader.h"

#include "tests/support/simulate.h"

namespace restante {
namespace {

// Gives its bytes in pieces of one size, and then closes.
class Script final : public Stream {
 public:
  Script(std::string_view bytes, std::size_t piece) : bytes_(bytes), piece_(piece) {}

  Result<std::size_t> read(std::span<char> buffer, Instant /*deadline*/) override {
    if (bytes_.empty()) return fail(Errc::closed);
    const std::size_t count = bytes_.copy(buffer.data(), std::min(piece_, buffer.size()));
    bytes_.remove_prefix(count);
    return count;
  }
  Result<void> write(std::string_view /*bytes*/, Instant /*deadline*/) override { return fail(Errc::closed); }
  const Endpoint& peer() const override { return peer_; }

 private:
  std::string_view bytes_;
  std::size_t piece_;
  Endpoint peer_;
};

void however_split(std::string_view bytes, const std::function<void(StreamReader&)>& check) {
  simulate([&](sim::Process&) -> Result<void> {
    for (const std::size_t piece : {1UZ, 2UZ, 3UZ, 5UZ, bytes.size()}) {
      Script script(bytes, piece);
      StreamReader reader(script, 1s);
      check(reader);
    }
    return {};
  });
}

TEST(StreamReader, MixesLinesAndCountedBytes) {
  however_split("one\r\n\na\rb\n\r\n\r\ntail", [](StreamReader& reader) {
    EXPECT_EQ(reader.line(3).value_or("failed"), "one");
    EXPECT_EQ(reader.line(0).value_or("failed"), "");
    EXPECT_EQ(reader.line(3).value_or("failed"), "a\rb");
    EXPECT_EQ(reader.exactly(0).value_or("failed"), "");
    EXPECT_EQ(reader.exactly(4).value_or("failed"), "\r\n\r\n");
    EXPECT_EQ(reader.some(1).value_or("failed"), "t");
    EXPECT_FAILS(Errc::closed, reader.line(10));
  });
}

TEST(StreamReader, TheLimitOfALineIsTheSameForEveryEnding) {
  for (const char* bytes : {"four\r\n", "four\n", "with no end"}) {
    however_split(bytes, [](StreamReader& reader) { EXPECT_FAILS(Errc::too_large, reader.line(3)); });
  }
}

TEST(StreamReader, ReadsPastItsLargestBuffer) {
  const std::string text(200'000, 'x');
  however_split(text + "\n" + text, [&](StreamReader& reader) {
    EXPECT_TRUE(reader.line(text.size()).value_or("") == text);
    EXPECT_TRUE(reader.exactly(text.size()).value_or("") == text);
    EXPECT_FAILS(Errc::closed, reader.exactly(1));
  });
}

}  // namespace
}  // namespace restante
