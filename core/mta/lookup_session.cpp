#include <fmt/ranges.h>

#include "core/delivery/lookups.h"
#include "core/mta/replies.h"
#include "io/text.h"

namespace restante::mta {
namespace {

using Values = std::vector<std::string>;

constexpr std::size_t max_request_bytes = 4096;
constexpr std::size_t max_reply_bytes = 100'000;  // That Postfix takes.

// "LENGTH:BYTES,"
Result<std::string> read_netstring(StreamReader& input) {
  std::string digits;
  while (!digits.ends_with(':') && digits.size() < 8) digits += TRY(input.exactly(1));
  const std::optional<std::size_t> size =
      parse_number<std::size_t>(std::string_view(digits).substr(0, digits.size() - 1));
  if (!digits.ends_with(':') || !size || *size > max_request_bytes) return fail(Errc::invalid);
  std::string text = TRY(input.exactly(*size + 1));
  if (!text.ends_with(',')) return fail(Errc::invalid);
  text.pop_back();
  return text;
}

Result<Values> look_up(const delivery::Service& service, std::string_view map, std::string_view key) {
  if (map == "domains") return TRY(has_domain(service, key)) ? Values{std::string(key)} : Values();
  if (map != "mailboxes" && map != "aliases" && map != "senders") return fail(Errc::unsupported);
  // Postfix goes on to ask for "local", "@domain" and "domain". The answer for the address has covered those.
  if (!key.contains('@') || key.starts_with('@')) return {};
  if (map == "mailboxes") return Values{TRY(find_owner(service, key)).name};
  return map == "aliases" ? find_alias(service, key) : find_senders(service, key);
}

std::string reply_to_lookup(const delivery::Service& service, std::string_view request) {
  const std::string_view map = take_until(request, ' ');
  const Result<Values> values = look_up(service, map, request);
  if (failed_with(values, Errc::unsupported))
    return "TEMP the maps are domains, mailboxes, aliases and senders";
  if (values ? values->empty() : failed_with(values, Errc::not_found)) return "NOTFOUND ";
  if (!values) return "TEMP the log of Restante has the cause";
  const std::string reply = fmt::format("OK {}", fmt::join(*values, ","));
  return reply.size() <= max_reply_bytes ? reply : "TEMP the answer is too long";
}

}  // namespace

void serve_lookup(const delivery::Service& service, std::unique_ptr<Stream> stream) {
  reply_to_each(std::move(stream), [&](StreamReader& input) -> Result<std::string> {
    const std::string reply = reply_to_lookup(service, TRY(read_netstring(input)));
    return fmt::format("{}:{},", reply.size(), reply);
  });
}

}  // namespace restante::mta
