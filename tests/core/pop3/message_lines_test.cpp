#include "core/pop3/message_lines.h"

#include "tests/support/results.h"

namespace restante::pop3 {
namespace {

void expect_response(std::string_view message, std::uint64_t body_lines, std::string_view expected) {
  for (std::size_t size = 1; size <= message.size(); ++size) {
    MessageLines lines(body_lines);
    std::string response;
    for (std::size_t at = 0; at < message.size(); at += size)
      response += lines.convert(message.substr(at, size));
    EXPECT_EQ(response.append(lines.ending()), expected) << "in pieces of " << size;
  }
}

TEST(MessageLines, EndOnlyWithTheirOwnDot) {
  expect_response(".a\r\n\r\n.\r\nb.\n.\nc", UINT64_MAX, "..a\r\n\r\n..\r\nb.\r\n..\r\nc\r\n.\r\n");
}

TEST(MessageLines, OfTopHaveAllOfTheHeader) {
  expect_response("A: 1\r\n b\r\n\r\n1\r\n\r\n3\r\n", 0, "A: 1\r\n b\r\n\r\n.\r\n");
  expect_response("A: 1\n\n1\n\n3\n", 2, "A: 1\r\n\r\n1\r\n\r\n.\r\n");
}

}  // namespace
}  // namespace restante::pop3
