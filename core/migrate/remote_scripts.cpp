#include "core/migrate/remote_scripts.h"

#include "core/managesieve/syntax.h"
#include "core/mime/transfer_encoding.h"
#include "core/transfer/remote/client.h"
#include "core/wire/client_side.h"
#include "io/text.h"

namespace restante::migrate {
namespace {

using Line = std::vector<managesieve::Word>;
using transfer::remote::Client;

constexpr std::size_t max_lines = 1000;

// The lines before the OK. No error quotes the server, which may quote the password.
Result<std::vector<Line>> read_answer(wire::Connection& connection, const std::string& what) {
  std::vector<Line> lines;
  for (std::size_t bytes = 0; lines.size() < max_lines && bytes <= mail::max_bytes_of_scripts;) {
    managesieve::Request line =
        TRY(managesieve::read_request(connection.input(), mail::max_bytes_of_scripts));
    if (!line.words.empty() && !line.words.front().is_string)
      return equals_ignoring_case(line.words.front().text, "OK")
                 ? Result<std::vector<Line>>(lines)
                 : fail(Errc::denied, "the server refuses " + what);
    TRY(line.fault);
    for (const managesieve::Word& word : line.words) bytes += word.text.size() + 1;
    if (line.words.empty()) break;
    lines.push_back(std::move(line.words));
  }
  return fail(Errc::invalid, "the answer to " + what + " cannot be understood");
}

Result<std::vector<Line>> ask(wire::Connection& connection, const std::string& verb,
                              const std::string& arguments = "") {
  TRY(connection.send(verb + arguments + "\r\n"));
  return read_answer(connection, verb);
}

Result<void> log_in(wire::Connection& connection, const transfer::remote::Url& url,
                    const transfer::RemoteOptions& options) {
  const bool offers_tls =
      std::ranges::any_of(TRY(read_answer(connection, "the connection")),
                          [](const Line& it) { return equals_ignoring_case(it.front().text, "STARTTLS"); });
  if (!url.address().is_local() && (offers_tls || !options.allows_plaintext)) {
    TRY(ask(connection, "STARTTLS"));
    wire::ClientSide side(*options.tls, url.server.host);
    TRY(connection.start_tls(side));
    TRY(read_answer(connection, "the connection"));
  }
  const std::string secret = mime::to_base64(url.user + '\0' + options.master_user + '\0' + options.password);
  return without_value(ask(connection, "AUTHENTICATE", " \"PLAIN\" " + managesieve::as_string(secret)));
}

}  // namespace

Result<mail::Scripts> read_remote_scripts(Network& network, const transfer::remote::Url& url,
                                          const transfer::RemoteOptions& options) {
  wire::Connection connection(TRY(network.connect(url.address(), deadline_in(Client::patience))),
                              Client::patience);
  TRY(log_in(connection, url, options));
  const std::vector<Line> listed = TRY(ask(connection, "LISTSCRIPTS"));
  if (listed.size() > mail::max_scripts) return fail(Errc::too_large, "an account has at most 64 scripts");
  mail::Scripts scripts;
  for (const Line& line : listed) {
    const std::string& name = line.front().text;
    const std::vector<Line> text = TRY(ask(connection, "GETSCRIPT", ' ' + managesieve::as_string(name)));
    if (text.size() != 1) return fail(Errc::invalid, "the answer to GETSCRIPT has no script");
    scripts.all.push_back({name, text.front().front().text});
    if (line.size() > 1) scripts.active = name;
  }
  return scripts;
}

}  // namespace restante::migrate
