#include "tools/restante/commands/sieve.h"

#include <fmt/core.h>
#include <sysexits.h>

#include "tools/restante/commands/api_client.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/config/script_files.h"

namespace restante::program {
namespace {

void print_scripts(const Json& all) {
  for (const Json& it : all)
    std::cout << fmt::format("{}\t{}{}\n", plain(it.at("script")), plain(it.at("bytes")),
                             it.at("active") == true ? "\tactive" : "");
}

Result<admin::Sink> standard_output(std::uint64_t /*bytes*/) {
  return [](std::string_view bytes) {
    return std::cout << bytes << std::flush ? Result<void>()
                                            : fail(Errc::io, "cannot write to standard output");
  };
}

}  // namespace

int sieve_status(const Result<void>& result) {
  const bool is_bad_data = failed_with(result, Errc::invalid) || failed_with(result, Errc::refused) ||
                           failed_with(result, Errc::conflict);
  return is_bad_data ? complain(result.error(), EX_DATAERR) : exit_status(result);
}

int manage_scripts(const Settings& settings, const SieveArguments& given) {
  Json arguments{{"name", given.name}};
  if (given.command == "list")
    return report(call_api(settings, "list_scripts", arguments), given.as_json, print_scripts);
  if (given.script.empty() != given.activates_none) return complain({.message = "name a script"}, EX_USAGE);
  if (!given.activates_none) arguments["script"] = given.script;
  if (given.activates) arguments["activate"] = true;

  const Result<std::string> text = given.command == "put" ? read_script_file("-") : "";
  if (!text) return sieve_status(without_value(text));
  if (given.command == "put" && text->empty())
    return complain({.message = "standard input is empty; the script goes there"}, EX_DATAERR);
  admin::Content content =
      given.command == "put" ? admin::Content::from(*text) : admin::Content{.begin = standard_output};
  return sieve_status(with_api(settings, [&](admin::Client& client) {
    return without_value(client.call(given.command + "_script", arguments, content));
  }));
}

}  // namespace restante::program
