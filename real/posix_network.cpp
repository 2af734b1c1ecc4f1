#include "real/posix_network.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "io/ip_address.h"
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

  // Both kinds of IP address have their port in the same place.
  void set_port(std::uint16_t port) {
    reinterpret_cast<sockaddr_in*>(&storage)->sin_port = htons(port);  // NOLINT(*-reinterpret-cast)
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

// At least one address, and none twice.
Result<std::vector<SocketAddress>> resolve(const Endpoint& endpoint) {
  std::vector<SocketAddress> addresses;
  if (endpoint.is_unix()) {
    addresses.push_back(TRY(resolve_path(endpoint.path)));
    return addresses;
  }
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = offload([&] {
    return ::getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found);
  });
  // Before the network is up, a resolver calls sound names unknown.
  if (status != 0)
    return fail(Errc::unavailable, fmt::format("{}: {}", endpoint.host, ::gai_strerror(status)));
  std::set<std::string> seen;
  for (const addrinfo* it = found; it != nullptr; it = it->ai_next) {
    SocketAddress address;
    address.assign(it->ai_addr, it->ai_addrlen);
    if (seen.insert(address.tcp_endpoint().host).second) addresses.push_back(std::move(address));
  }
  ::freeaddrinfo(found);
  return addresses;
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

struct Bound {
  std::vector<Descriptor> sockets;
  Endpoint endpoint;  // Of the first.
};

// Nobody can connect before listen(), so the mode that the umask has given lets nobody in.
Result<Bound> listen_on_path(const Endpoint& endpoint, mode_t mode) {
  SocketAddress address = TRY(resolve_path(endpoint.path));
  Bound bound{.endpoint = endpoint};
  const int socket = bound.sockets.emplace_back(TRY(open_socket(address))).get();
  TRY(remove_dead_socket(endpoint.path, address));
  if (::bind(socket, address.get(), address.length) != 0 || ::chmod(endpoint.path.c_str(), mode) != 0 ||
      ::listen(socket, SOMAXCONN) != 0)
    return system_failure(endpoint.text());
  return bound;
}

Result<void> listen_on_address(SocketAddress& address, bool may_be_absent, Bound& bound) {
  Descriptor socket = TRY(open_socket(address));
  enable(socket.get(), SOL_SOCKET, SO_REUSEADDR);
  if (may_be_absent) enable(socket.get(), IPPROTO_IP, IP_FREEBIND);
  if (!bound.sockets.empty()) address.set_port(bound.endpoint.port);
  const std::string name = address.tcp_endpoint().text();
  if (::bind(socket.get(), address.get(), address.length) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), address.get(), &address.length) != 0)
    return system_failure(name);
  if (bound.sockets.empty()) bound.endpoint = address.tcp_endpoint();
  bound.sockets.push_back(std::move(socket));
  return {};
}

// One address has to be up, or a mistyped name would pass. The others are served as soon as they are up too.
Result<Bound> listen_on_host(const Endpoint& endpoint) {
  std::vector<SocketAddress> addresses = TRY(resolve(endpoint));
  Bound bound;
  std::vector<SocketAddress*> absent;
  Result<void> listening;
  for (SocketAddress& address : addresses) {
    listening = listen_on_address(address, false, bound);
    TRY(tolerate(Errc::unavailable, listening));
    if (!listening) absent.push_back(&address);
  }
  if (bound.sockets.empty()) TRY(listening);
  // What fails even so is of a family that the kernel lacks.
  for (SocketAddress* address : absent)
    TRY(tolerate(Errc::unavailable, listen_on_address(*address, true, bound)));
  return bound;
}

// A descriptor that is readable while any of the sockets is.
Result<Descriptor> watch_all(const std::vector<Descriptor>& sockets) {
  Descriptor any = TRY(Descriptor::checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"));
  for (const Descriptor& socket : sockets) {
    epoll_event event{.events = EPOLLIN};
    if (::epoll_ctl(any.get(), EPOLL_CTL_ADD, socket.get(), &event) != 0) return system_failure("epoll_ctl");
  }
  return any;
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
  PosixListener(PosixNetwork& network, Bound bound, Descriptor any_socket, bool owns_path)
      : network_(network),
        sockets_(std::move(bound.sockets)),
        any_socket_(network.loop_, std::move(any_socket)),
        endpoint_(std::move(bound.endpoint)),
        owns_path_(owns_path) {
    for (const Descriptor& socket : sockets_) network_.listening_[endpoint_.text()].push_back(socket.get());
  }

  ~PosixListener() override {
    network_.listening_.erase(endpoint_.text());
    if (owns_path_) ::unlink(endpoint_.path.c_str());
  }

  Result<std::unique_ptr<Stream>> accept() override {
    yield();  // Gives the other loops a chance at a burst of clients.
    while (true) {
      for (std::size_t tried = 0; tried < sockets_.size(); ++tried) {
        SocketAddress peer;
        const Descriptor& listening = sockets_[turn_++ % sockets_.size()];
        const int socket = ::accept4(listening.get(), peer.get(), &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
          return std::make_unique<PosixStream>(network_.loop_, Descriptor(socket),
                                               endpoint_.is_unix() ? endpoint_ : peer.tcp_endpoint());
        }
        if (errno != EAGAIN) return system_failure("accept");
      }
      TRY(any_socket_.wait_readable(never));
    }
  }

  const Endpoint& endpoint() const override { return endpoint_; }

 private:
  PosixNetwork& network_;
  std::vector<Descriptor> sockets_;
  Pollable any_socket_;
  Endpoint endpoint_;
  bool owns_path_;
  std::size_t turn_ = 0;
};

Result<std::unique_ptr<Listener>> PosixNetwork::listen(const Endpoint& endpoint) {
  auto shared = shared_.extract(endpoint.text());
  Bound bound;
  if (shared) {
    bound = {std::move(shared.mapped()), endpoint};
  } else if (endpoint.is_unix()) {
    bound = TRY(listen_on_path(endpoint, open_to_group_.contains(endpoint.text()) ? 0660 : 0600));
  } else {
    bound = TRY(listen_on_host(endpoint));
  }
  Descriptor any_socket = TRY(watch_all(bound.sockets));
  return std::make_unique<PosixListener>(*this, std::move(bound), std::move(any_socket),
                                         !shared && endpoint.is_unix());
}

Result<std::unique_ptr<Stream>> PosixNetwork::connect(const Endpoint& endpoint, Instant deadline) {
  // A resolver that is silent must not take all the workers, which the disk needs too.
  std::optional<Mutex::Lock> turn;
  if (!endpoint.is_unix() && !IpAddress::parse(endpoint.host)) turn.emplace(resolving_);
  if (turn && deadline < deadline_in(0s))
    return fail(Errc::timed_out, endpoint.host + " is not resolved in time");
  Result<std::vector<SocketAddress>> addresses = resolve(endpoint);
  turn.reset();
  if (failed_with(addresses, Errc::not_found)) return system_failure(endpoint.text(), ECONNREFUSED);
  if (!addresses) return std::unexpected(addresses.error());
  const auto connect_to = [&](SocketAddress& address, Instant until) -> Result<std::unique_ptr<Stream>> {
    Descriptor socket = TRY(open_socket(address));
    auto stream = std::make_unique<PosixStream>(loop_, std::move(socket), endpoint);
    TRY(stream->connect(address, until));
    return stream;
  };
  // Each gets its share of the time, so that a silent one leaves some for the others.
  for (auto left = std::ssize(*addresses);
       SocketAddress & address : std::span(*addresses).first(addresses->size() - 1)) {
    const Instant now = loop_.now();
    Result<std::unique_ptr<Stream>> stream =
        connect_to(address, deadline == never ? never : now + (deadline - now) / left--);
    if (stream || failed_with(stream, Errc::cancelled)) return stream;
  }
  return connect_to(addresses->back(), deadline);
}

Result<void> PosixNetwork::share_listeners_of(const PosixNetwork& first) {
  for (const auto& [endpoint, sockets] : first.listening_) {
    for (const int socket : sockets)
      shared_[endpoint].push_back(TRY(Descriptor::checked(::fcntl(socket, F_DUPFD_CLOEXEC, 0), endpoint)));
  }
  return {};
}

}  // namespace restante::real
