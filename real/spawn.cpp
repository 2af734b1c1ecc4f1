#include "real/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace restante::real {

Result<Pipe> Pipe::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<pid_t> spawn_program(std::vector<std::string> arguments, const std::array<int, 3>& streams) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int number = STDIN_FILENO; const int stream : streams)
    ::posix_spawn_file_actions_adddup2(&actions, stream, number++);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);  // LMDB leaves one inheritable.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  // The default mask blocks nothing. The service may not call setresuid(), even to change nothing.
  const int resets_ids = ::getuid() == ::geteuid() && ::getgid() == ::getegid() ? 0 : POSIX_SPAWN_RESETIDS;
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | resets_ids));

  pid_t child = 0;
  const int status = ::posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (status != 0) return system_failure(arguments[0], status);
  return child;
}

Result<Descriptor> handle_of(pid_t child) {
  return Descriptor::checked(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)), "pidfd_open");
}

int exit_status_in(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace restante::real
