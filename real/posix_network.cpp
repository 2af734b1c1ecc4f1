#include "real/posix_network.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "io/text.h"

namespace restante::real {
namespace {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
  Descriptor directory;  // Keeps the short spelling of a long path valid.

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }  // NOLINT(*-reinterpret-cast)

  void assign(const void* address, std::size_t size) {
    std::memcpy(&storage, address, size);
    length = static_cast<socklen_t>(size);
  }

  Endpoint tcp_endpoint() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    ::getnameinfo(get(), length, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV);
    return {.host = host.data(), .port = parse_number<std::uint16_t>(port.data()).value_or(0)};
  }
};

Result<SocketAddress> resolve_path(std::string path) {
  SocketAddress address;
  sockaddr_un local{.sun_family = AF_UNIX};
  if (const std::size_t slash = path.rfind('/');
      path.size() >= sizeof local.sun_path && slash != std::string::npos) {
    // A socket address holds 107 bytes, and a data directory can lie deeper than that.
    address.directory = TRY(open_path(path.substr(0, slash), O_DIRECTORY | O_PATH));
    path = fmt::format("/proc/self/fd/{}{}", address.directory.get(), path.substr(slash));
  }
  if (path.size() >= sizeof local.sun_path) return system_failure(path, ENAMETOOLONG);
  path.copy(std::data(local.sun_path), path.size());
  address.assign(&local, sizeof local);
  return address;
}

Result<SocketAddress> resolve(const Endpoint& endpoint) {
  if (endpoint.is_unix()) return resolve_path(endpoint.path);
  return offload([&]() -> Result<SocketAddress> {
    const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int status =
        ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
    if (status != 0) return fail(Errc::invalid, fmt::format("{}: {}", endpoint.host, ::gai_strerror(status)));
    SocketAddress address;
    address.assign(found->ai_addr, found->ai_addrlen);
    ::freeaddrinfo(found);
    return address;
  });
}

Result<Descriptor> open_socket(const SocketAddress& address) {
  return Descriptor::checked(
      ::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
}

void enable(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

Result<void> remove_dead_socket(const std::string& path, SocketAddress& address) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return {};
  const Descriptor probe = TRY(open_socket(address));
  if (::connect(probe.get(), address.get(), address.length) != 0 && errno == ECONNREFUSED)
    ::unlink(path.c_str());
  return {};
}

class PosixStream final : public Stream {
 public:
  PosixStream(Loop& loop, Descriptor socket, Endpoint peer)
      : socket_(loop, std::move(socket)), peer_(std::move(peer)) {
    if (!peer_.is_unix()) enable(socket_.get(), IPPROTO_TCP, TCP_NODELAY);
  }

  Result<void> connect(SocketAddress& address, Instant deadline) {
    while (::connect(socket_.get(), address.get(), address.length) != 0 && errno != EISCONN) {
      if (errno == ENOENT) return system_failure(peer_.text(), ECONNREFUSED);
      if (errno != EINPROGRESS && errno != EALREADY) return system_failure(peer_.text());
      TRY(socket_.wait_writable(deadline));
    }
    return {};
  }

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    take_turns();
    while (true) {
      const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (count > 0) return static_cast<std::size_t>(count);
      if (count == 0 || errno != EAGAIN) return fail(Errc::closed);
      TRY(socket_.wait_readable(deadline));
    }
  }

  Result<void> write(std::string_view bytes, Instant deadline) override {
    take_turns();
    while (!bytes.empty()) {
      const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno == EAGAIN) {
        TRY(socket_.wait_writable(deadline));
      } else {
        return fail(Errc::closed);
      }
    }
    return {};
  }

  const Endpoint& peer() const override { return peer_; }

 private:
  // A fast peer never makes us wait, and would have the loop to itself.
  void take_turns() {
    if (++calls_ % 32 == 0) yield();
  }

  Pollable socket_;
  Endpoint peer_;
  unsigned calls_ = 0;
};

}  // namespace

class PosixNetwork::PosixListener final : public Listener {
 public:
  PosixListener(PosixNetwork& network, Descriptor socket, Endpoint endpoint, bool owns_path)
      : network_(network),
        socket_(network.loop_, std::move(socket)),
        endpoint_(std::move(endpoint)),
        owns_path_(owns_path) {
    network_.listening_[endpoint_.text()] = socket_.get();
  }

  ~PosixListener() override {
    network_.listening_.erase(endpoint_.text());
    if (owns_path_) ::unlink(endpoint_.path.c_str());
  }

  Result<std::unique_ptr<Stream>> accept() override {
    yield();  // Gives the other loops a chance at a burst of clients.
    while (true) {
      SocketAddress peer;
      const int socket = ::accept4(socket_.get(), peer.get(), &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (socket >= 0) {
        return std::make_unique<PosixStream>(network_.loop_, Descriptor(socket),
                                             endpoint_.is_unix() ? endpoint_ : peer.tcp_endpoint());
      }
      if (errno != EAGAIN) return system_failure("accept");
      TRY(socket_.wait_readable(never));
    }
  }

  const Endpoint& endpoint() const override { return endpoint_; }

 private:
  PosixNetwork& network_;
  Pollable socket_;
  Endpoint endpoint_;
  bool owns_path_;
};

Result<std::unique_ptr<Listener>> PosixNetwork::listen(const Endpoint& endpoint) {
  if (auto shared = shared_.extract(endpoint.text())) {
    return std::make_unique<PosixListener>(*this, std::move(shared.mapped()), endpoint, false);
  }
  SocketAddress address = TRY(resolve(endpoint));
  Descriptor socket = TRY(open_socket(address));
  if (endpoint.is_unix()) TRY(remove_dead_socket(endpoint.path, address));
  enable(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket.get(), address.get(), address.length) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), address.get(), &address.length) != 0) {
    return system_failure(endpoint.text());
  }
  return std::make_unique<PosixListener>(
      *this, std::move(socket), endpoint.is_unix() ? endpoint : address.tcp_endpoint(), endpoint.is_unix());
}

Result<std::unique_ptr<Stream>> PosixNetwork::connect(const Endpoint& endpoint, Instant deadline) {
  Result<SocketAddress> address = resolve(endpoint);
  if (failed_with(address, Errc::not_found)) return system_failure(endpoint.text(), ECONNREFUSED);
  if (!address) return std::unexpected(address.error());
  Descriptor socket = TRY(open_socket(*address));
  auto stream = std::make_unique<PosixStream>(loop_, std::move(socket), endpoint);
  TRY(stream->connect(*address, deadline));
  return stream;
}

Result<void> PosixNetwork::share_listeners_of(const PosixNetwork& first) {
  for (const auto& [endpoint, socket] : first.listening_) {
    shared_[endpoint] = TRY(Descriptor::checked(::fcntl(socket, F_DUPFD_CLOEXEC, 0), endpoint));
  }
  return {};
}

}  // namespace restante::real
