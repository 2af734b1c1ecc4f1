#include "core/migrate/dovecot/tools.h"

#include <fmt/core.h>

#include "io/scheduler.h"
#include "io/stream_reader.h"
#include "io/text.h"

namespace restante::migrate::dovecot {
namespace {

constexpr Duration patience = 15min;  // Dovecot may first have to index a large mailbox.
constexpr std::size_t max_bytes = 16UZ << 20;

Result<Programs::Exit> follow(ChildProcess& process, std::string_view input,
                              const std::function<Result<void>(std::string_view)>& take) {
  TRY(tolerate(Errc::closed, process.write(input, deadline_in(patience))));
  process.end_writing(never);
  StreamReader output(process, patience);
  for (Result<std::string_view> piece; !failed_with(piece = output.some(max_bytes), Errc::closed);)
    TRY(take(TRY(piece)));
  return process.finish(deadline_in(patience));
}

}  // namespace

Result<Programs::Exit> Tools::try_lines(const Arguments& arguments, const LineVisitor& visit,
                                        std::string_view input) {
  std::string line;
  Programs::Exit exit =
      TRY(follow(*TRY(start(arguments)), input, [&](std::string_view piece) -> Result<void> {
        while (piece.contains('\n')) {
          line += take_until(piece, '\n');
          if (line.ends_with('\r')) line.pop_back();
          TRY(visit(line));
          line.clear();
        }
        line += piece;
        return line.size() <= max_bytes
                   ? Result<void>()
                   : fail(Errc::too_large, arguments.front() + " writes too long a line");
      }));
  if (!line.empty()) TRY(visit(line));
  return exit;
}

Result<void> Tools::for_each_line(const Arguments& arguments, const LineVisitor& visit,
                                  std::string_view input) {
  return check_exit(arguments, TRY(try_lines(arguments, visit, input)));
}

Result<std::string> Tools::output_of(const Arguments& arguments) {
  std::string output;
  const Programs::Exit exit = TRY(follow(*TRY(start(arguments)), "", [&](std::string_view piece) {
    output += piece;
    return output.size() <= max_bytes ? Result<void>()
                                      : fail(Errc::too_large, arguments.front() + " writes more than 16 MiB");
  }));
  TRY(check_exit(arguments, exit));
  return output;
}

// The exit status of `test` does not tell a missing file from one that cannot be reached.
Result<bool> Tools::exists(const std::string& path) {
  const Arguments command{"env", "LC_ALL=C", "stat", "--dereference", "--printf=", "--", path};
  const Programs::Exit exit = TRY(try_lines(command, [](std::string_view) { return Result<void>(); }));
  if (exit.output.ends_with(": No such file or directory\n") || exit.output.ends_with(": Not a directory\n"))
    return false;
  TRY(check_exit(command, exit));
  return true;
}

Result<void> check_exit(const Arguments& arguments, const Programs::Exit& exit) {
  if (exit.status == 0) return {};
  const std::string said = collapse_spaces(exit.output.substr(0, 1000));
  return fail(Errc::io,
              said.empty() ? fmt::format("{} has exited with {}", arguments.front(), exit.status) : said);
}

}  // namespace restante::migrate::dovecot
