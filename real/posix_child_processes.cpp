#include "real/posix_child_processes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "real/spawn.h"

namespace restante::real {
namespace {

constexpr int output_pipe_bytes = 1 << 20;
constexpr Duration time_to_end = 10s;

// Pipes and not a socket: Dovecot's programs would take that for inetd's, and refuse.
class PipedProcess final : public ChildProcess {
 public:
  PipedProcess(Loop& loop, pid_t id, Descriptor handle, Descriptor input, Descriptor output,
               Descriptor errors)
      : id_(id),
        handle_(loop, std::move(handle)),
        input_(std::in_place, loop, std::move(input)),
        output_(std::in_place, loop, std::move(output)),
        errors_(std::move(errors)) {}

  ~PipedProcess() override {
    const Shield shield;
    if (!wait(deadline_in(time_to_end)) && ::kill(id_, SIGKILL) == 0) (void)wait(deadline_in(time_to_end));
  }

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    if (++reads_ % 32 == 0) yield();  // A fast program never makes us wait.
    while (output_) {
      const ssize_t count = ::read(output_->get(), buffer.data(), buffer.size());
      if (count > 0) return static_cast<std::size_t>(count);
      if (count == 0 || errno != EAGAIN) break;
      TRY(output_->wait_readable(deadline));
    }
    return fail(Errc::closed);
  }

  Result<void> write(std::string_view bytes, Instant deadline) override {
    while (!bytes.empty()) {
      if (!input_) return fail(Errc::closed);
      const ssize_t count = ::write(input_->get(), bytes.data(), bytes.size());
      if (count < 0 && errno != EAGAIN) return fail(Errc::closed);
      if (count < 0) TRY(input_->wait_writable(deadline));
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return {};
  }

  void end_writing(Instant /*deadline*/) override { input_.reset(); }
  const Endpoint& peer() const override { return nowhere_; }

  Result<Programs::Exit> finish(Instant deadline) override {
    TRY(wait(deadline));
    std::string errors(Programs::max_output, '\0');
    errors.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::pread(errors_.get(), errors.data(), errors.size(), 0), 0)));
    return Programs::Exit{exit_status_in(status_), std::move(errors)};
  }

 private:
  Result<void> wait(Instant deadline) {
    input_.reset();
    output_.reset();
    while (!has_ended_) {
      has_ended_ = ::waitpid(id_, &status_, WNOHANG) != 0;
      if (!has_ended_) TRY(handle_.wait_readable(deadline));
    }
    return {};
  }

  pid_t id_;
  Pollable handle_;
  std::optional<Pollable> input_;
  std::optional<Pollable> output_;
  Descriptor errors_;  // A file in memory, which never blocks its writer.
  Endpoint nowhere_;
  unsigned reads_ = 0;
  bool has_ended_ = false;
  int status_ = 0;
};

}  // namespace

Result<std::unique_ptr<ChildProcess>> PosixChildProcesses::start(const std::vector<std::string>& arguments) {
  Pipe input = TRY(Pipe::open());
  Pipe output = TRY(Pipe::open());
  Descriptor errors = TRY(Descriptor::checked(::memfd_create("errors", MFD_CLOEXEC), "memfd_create"));
  ::fcntl(input.writing.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(output.reading.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(output.reading.get(), F_SETPIPE_SZ, output_pipe_bytes);
  const pid_t id = TRY(offload(
      [&] { return spawn_program(arguments, {input.reading.get(), output.writing.get(), errors.get()}); }));
  Descriptor handle = TRY(handle_of(id));
  return std::make_unique<PipedProcess>(loop_, id, std::move(handle), std::move(input.writing),
                                        std::move(output.reading), std::move(errors));
}

}  // namespace restante::real
