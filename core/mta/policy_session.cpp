#include "core/delivery/lookups.h"
#include "core/mta/replies.h"
#include "io/text.h"

namespace restante::mta {
namespace {

constexpr std::size_t max_policy_line_bytes = 4096;
constexpr int max_attributes = 256;

struct PolicyRequest {
  std::string recipient;
  std::uint64_t bytes = 0;
};

Result<PolicyRequest> read_policy_request(StreamReader& input) {
  PolicyRequest request;
  for (int attributes = 0; attributes < max_attributes; ++attributes) {
    const std::string line = TRY(input.line(max_policy_line_bytes));
    if (line.empty()) return request;
    std::string_view value = line;
    const std::string_view name = take_until(value, '=');
    if (name == "recipient") request.recipient = value;
    if (name == "size") request.bytes = parse_number<std::uint64_t>(value).value_or(0);
  }
  return fail(Errc::too_large);
}

// Whether the recipient exists is for the lookups to say.
std::string_view action_for(const Result<void>& room) {
  if (room || failed_with(room, Errc::not_found)) return "DUNNO";
  if (failed_with(room, Errc::over_quota)) return "552 5.2.2 Mailbox is full";
  if (failed_with(room, Errc::too_large)) return "552 5.3.4 Message is too large";
  return "DEFER_IF_PERMIT 4.3.0 Temporary lookup failure";
}

}  // namespace

void serve_policy(const delivery::Service& service, std::unique_ptr<Stream> stream) {
  reply_to_each(std::move(stream), [&](StreamReader& input) -> Result<std::string> {
    const PolicyRequest request = TRY(read_policy_request(input));
    return "action=" + std::string(action_for(check_room(service, request.recipient, request.bytes))) +
           "\n\n";
  });
}

}  // namespace restante::mta
