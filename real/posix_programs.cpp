#include "real/posix_programs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "real/spawn.h"

namespace restante::real {
namespace {

// The input goes through a file in memory, so a program that never reads it cannot block us.
Result<pid_t> spawn(std::vector<std::string> arguments, std::string_view input, const Descriptor& output) {
  const Descriptor input_file =
      TRY(Descriptor::checked(::memfd_create("input", MFD_CLOEXEC), "memfd_create"));
  TRY(write_all(input_file, input, "a program's input"));
  ::lseek(input_file.get(), 0, SEEK_SET);
  return spawn_program(std::move(arguments), {input_file.get(), output.get(), output.get()});
}

Result<std::string> read_to_end(Pollable& pipe, Instant deadline) {
  std::string kept;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = ::read(pipe.get(), buffer.data(), buffer.size());
    if (count == 0) return kept;
    if (count < 0 && errno != EAGAIN) return system_failure("a program's output");
    if (count < 0) TRY(pipe.wait_readable(deadline));
    if (count > 0)
      kept.append(buffer.data(),
                  std::min(static_cast<std::size_t>(count), Programs::max_output - kept.size()));
    if (kept.size() == Programs::max_output) {
      // One that writes without end never makes us wait.
      TRY(sleep_for(0s));
      if (deadline_in(0s) > deadline) return fail(Errc::timed_out);
    }
  }
}

Result<Programs::Exit> follow(Loop& loop, pid_t child, Descriptor output, Instant deadline) {
  Pollable process(loop, TRY(handle_of(child)));
  Pollable pipe(loop, std::move(output));
  std::string text = TRY(read_to_end(pipe, deadline));
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) TRY(process.wait_readable(deadline));
  return Programs::Exit{exit_status_in(status), std::move(text)};
}

}  // namespace

Result<Programs::Exit> PosixPrograms::run(const std::vector<std::string>& arguments, std::string_view input,
                                          Instant deadline) {
  if (arguments.empty()) return fail(Errc::not_found, "no program was named");
  Pipe output = TRY(Pipe::open());
  ::fcntl(output.reading.get(), F_SETFL, O_NONBLOCK);
  const pid_t child =
      TRY(offload([&] { return spawn(arguments, input, Descriptor(std::move(output.writing))); }));

  Result<Exit> exit = follow(loop_, child, std::move(output.reading), deadline);
  if (!exit) {
    ::kill(child, SIGKILL);
    offload([&] { return ::waitpid(child, nullptr, 0); });
  }
  return exit;
}

}  // namespace restante::real
