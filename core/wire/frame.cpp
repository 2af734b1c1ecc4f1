#include "core/wire/frame.h"

#include "core/codec/bytes.h"
#include "io/text.h"

namespace restante::wire {

Result<void> send_frame(Connection& connection, std::string_view bytes) {
  TRY(connection.send(codec::sortable(bytes.size()) + "\n"));
  TRY(connection.send(bytes));
  return connection.flush();
}

Result<std::string> receive_frame(Connection& connection, std::uint64_t limit) {
  const auto length = parse_number<std::uint64_t>(TRY(connection.input().line(16)), 16);
  if (!length || *length > limit) return fail(Errc::invalid, "a bad frame");
  return connection.input().exactly(*length);
}

}  // namespace restante::wire
