// The input is all that a client sends to a whole server, which runs in the simulator.

#include <fmt/format.h>

#include "core/mail/account/directory.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "core/server/server.h"
#include "io/text.h"
#include "sim/host.h"
#include "sim/process.h"
#include "sim/world.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

constexpr std::string_view letter =
    "From: Kim <kim@example.org>\r\nSubject: Re: rain\r\nReferences: <1@a> <2@a>\r\n"
    "Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Transfer-Encoding: "
    "base64\r\n\r\nc25vdwA=\r\n"
    "--b\r\nContent-Type: message/rfc822\r\n\r\nSubject: hail\r\n\r\nsleet\r\n--b--\r\n";

Result<void> fill(mail::Context& context) {
  TRY(mail::Directory(context).add("lee", "{PLAIN}secret"));
  const auto inbox =
      mail::MailboxRef::inbox_of(TRY(mail::Directory(context).add("kim", "{PLAIN}secret")).account);
  mail::Upload upload(context, {&inbox, 1});
  for (int count = 1; count < 3; ++count) {
    upload.write(letter);
    upload.end_message({}, {});
  }
  upload.write(letter);
  TRY(upload.commit({}, {}).front());
  return {};
}

Result<void> scrub(mail::Context& context) {
  Result<void> verdict;
  repair::Report report(false, [&](const repair::Finding& it) { verdict = fail(Errc::corrupt, it.detail); });
  TRY(server::maintain(context, {.user = "kim"}, report));
  return verdict;
}

// Until the server gives up on a client that says no more.
std::string talk(Stream& stream, std::string_view input) {
  std::string output;
  in_parallel(2, [&](std::size_t side) {
    if (side == 0) return void(stream.write(input, never));
    std::string piece(4096, '\0');
    while (const Result<std::size_t> count = stream.read(piece, never)) output.append(piece, 0, *count);
  });
  return output;
}

Result<std::string> converse(std::optional<Endpoint> server::Endpoints::* service, std::string_view input) {
  std::string output;
  TRY(sim::World({}).run([&](sim::Process& self) -> Result<void> {
    server::Config config{
        .max_message_bytes = 2000,
        .mta_networks = {Subnet{.bits = 0}},
        .access = {.allow_remote_plaintext = true},
        .imap = {.idle_time = 1min},
        .auth = {.hash_cost = {8, 1}, .oauth = {.issuer = "idp"}, .master_users = {"kim"}},
        .limits = {.chunk_bytes = 200, .shard_uids = 2, .directory_shards = 1, .fold_at = 2}};
    config.listen.*service = Endpoint{self.host().name(), 1};
    TRY(mail::Context::with(self.ports(), self.rados(), config.limits, fill));
    TRY(server::serve(config, self.ports(), self.rados(),
                      [&](const server::Endpoints& bound) -> Result<void> {
                        output = talk(*TRY(self.ports().network.connect(*(bound.*service), never)), input);
                        return {};
                      }));
    return mail::Context::with(self.ports(), self.rados(), config.limits, scrub);
  }));
  return output;
}

Result<std::string_view> take_line(std::string_view& output) {
  const std::string_view line = take_until(output, '\n');
  if (!line.ends_with('\r') || line.find_first_of({"\r\0", 2}) + 1 < line.size())
    return fail(Errc::corrupt, fmt::format("{:?} is no line", line));
  return line.substr(0, line.size() - 1);
}

Result<void> skip_literals(std::string_view line, std::string_view& output) {
  while (line.ends_with('}')) {
    line.remove_suffix(1);
    const auto size = parse_number<std::size_t>(line.substr(line.rfind('{') + 1));
    if (!size || *size > output.size()) return fail(Errc::corrupt, fmt::format("{:?} has no literal", line));
    output.remove_prefix(*size);
    line = TRY(take_line(output));
  }
  return {};
}

Result<void> check_imap_response(std::string_view& output) {
  std::string_view line = TRY(take_line(output));
  std::string_view words = line;
  const std::string_view tag = take_until(words, ' ');
  const std::string_view status = take_until(words, ' ');
  if (status == "OK" || status == "NO" || status == "BAD" || tag == "+") {
    if (words.starts_with("Begin DEFLATE")) output = {};
    return words.starts_with("[CORRUPTION]") ? fail(Errc::corrupt, std::string(line)) : Result<void>();
  }
  if (tag != "*") return fail(Errc::corrupt, fmt::format("{:?} is no response", line));
  return skip_literals(line, output);
}

}  // namespace

Result<void> imap(std::string_view input) {
  const std::string output = TRY(converse(&server::Endpoints::imap, input));
  for (std::string_view rest = output; !rest.empty();) TRY(check_imap_response(rest));
  return {};
}

Result<void> lmtp(std::string_view input) {
  const std::string output = TRY(converse(&server::Endpoints::lmtp, input));
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view line = TRY(take_line(rest));
    if (line.size() < 4 || !parse_number<unsigned>(line.substr(0, 3)))
      return fail(Errc::corrupt, fmt::format("{:?} is no reply", line));
  }
  return {};
}

// No byte of a message or of the input may begin a line of its own that passes for a status.
Result<void> pop3(std::string_view input) {
  const std::string output = TRY(converse(&server::Endpoints::pop3, input));
  std::ptrdiff_t statuses = 0;
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view line = TRY(take_line(rest));
    if (line.contains("damaged") || line.contains("Temporary failure"))
      return fail(Errc::corrupt, std::string(line));
    statuses += line.starts_with("+OK") || line.starts_with("-ERR") ? 1 : 0;
  }
  return statuses <= std::ranges::count(input, '\n') + 2
             ? Result<void>()
             : fail(Errc::corrupt, "there are too many responses");
}

Result<void> managesieve(std::string_view input) {
  const std::string output = TRY(converse(&server::Endpoints::sieve, input));
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view line = TRY(take_line(rest));
    const bool is_response = std::ranges::any_of(std::array{"OK ", "NO ", "BYE ", "\"", "{"},
                                                 [&](const char* it) { return line.starts_with(it); });
    if (!is_response || line.contains("storage failure"))
      return fail(Errc::corrupt, fmt::format("{:?} is no good response", line));
    TRY(skip_literals(line, rest));
  }
  return {};
}

// Each of the three listeners gets the input, and so also the others' protocols.
Result<void> mta(std::string_view input) {
  const std::string logins = TRY(converse(&server::Endpoints::mta_auth, input));
  for (std::string_view rest = logins; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, '\t') == "OK" && !line.ends_with("\tuser=kim") && !line.ends_with("\tuser=lee"))
      return fail(Errc::corrupt, fmt::format("{:?} is let in", line));
  }
  const std::string actions = TRY(converse(&server::Endpoints::mta_policy, input));
  for (std::string_view rest = actions; !rest.empty();) {
    if (!take_until(rest, '\n').starts_with("action=") || !take_until(rest, '\n').empty())
      return fail(Errc::corrupt, fmt::format("{:?} are no actions", actions));
  }
  const std::string values = TRY(converse(&server::Endpoints::mta_lookup, input));
  for (std::string_view rest = values; !rest.empty();) {
    const auto size = parse_number<std::size_t>(take_until(rest, ':'));
    if (!size || *size >= rest.size() || rest[*size] != ',')
      return fail(Errc::corrupt, fmt::format("{:?} are no netstrings", values));
    rest.remove_prefix(*size + 1);
  }
  return {};
}

}  // namespace restante::fuzz
