#include "real/posix_programs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace restante::real {
namespace {

// The input goes through a file in memory, so a program that never reads it cannot block us.
Result<pid_t> spawn(std::vector<std::string> arguments, std::string_view input, const Descriptor& output) {
  const Descriptor input_file =
      TRY(Descriptor::checked(::memfd_create("input", MFD_CLOEXEC), "memfd_create"));
  TRY(write_all(input_file, input, "a program's input"));
  ::lseek(input_file.get(), 0, SEEK_SET);

  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input_file.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);  // LMDB leaves one inheritable.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);  // The default mask blocks nothing.

  pid_t child = 0;
  const int status = ::posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return system_failure(arguments[0], status);
  return child;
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
  Descriptor handle =
      TRY(Descriptor::checked(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)), "pidfd_open"));
  Pollable process(loop, std::move(handle));
  Pollable pipe(loop, std::move(output));
  std::string text = TRY(read_to_end(pipe, deadline));
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) TRY(process.wait_readable(deadline));
  return Programs::Exit{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(text)};
}

}  // namespace

Result<Programs::Exit> PosixPrograms::run(const std::vector<std::string>& arguments, std::string_view input,
                                          Instant deadline) {
  if (arguments.empty()) return fail(Errc::not_found, "no program was named");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("pipe");
  Descriptor output(ends[0]);
  ::fcntl(output.get(), F_SETFL, O_NONBLOCK);
  const pid_t child = TRY(offload([&] { return spawn(arguments, input, Descriptor(ends[1])); }));

  Result<Exit> exit = follow(loop_, child, std::move(output), deadline);
  if (!exit) {
    ::kill(child, SIGKILL);
    offload([&] { return ::waitpid(child, nullptr, 0); });
  }
  return exit;
}

}  // namespace restante::real
