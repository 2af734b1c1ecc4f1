#pragma once

#include "core/access/login/sign_in.h"
#include "core/wire/connection.h"
#include "io/ip_address.h"

namespace restante::access {

enum class Start : std::uint8_t { plain, tls };

// The listeners of one protocol, on one loop. It borrows all that it refers to.
struct Entrance {
  const Service& service;
  std::string_view protocol;                  // As a source of users names it.
  const std::vector<Subnet>& proxy_networks;  // Their connections, and no others, begin with a PROXY header.
  const std::chrono::seconds& login_time;
  const std::chrono::seconds& idle_time;
  Tls* tls = nullptr;
  std::size_t max_connections = 0;
  std::size_t connections = 0;
};

// A client's connection and its login, whatever it speaks.
struct Conversation : Pinned {
  // Counts the connection, sees through a proxy and starts TLS. Then `speak` has the conversation.
  static void hold(Entrance& entrance, Start start, std::unique_ptr<Stream> stream,
                   const std::function<void(Conversation&)>& speak);

  Conversation(const Entrance& at, std::unique_ptr<Stream> stream);

  bool offers_tls() const { return entrance.tls != nullptr && !client.has_tls; }
  Result<void> start_tls();

  // When the login must end, `on_end` gets the refusal, and the fiber is cancelled. It must not suspend.
  Result<void> sign_in(const auth::Login& proven, std::function<void(const Error&)> on_end);
  void sign_out();

  const Entrance& entrance;
  Canceller fiber;
  wire::Connection connection;
  Client client;
  bool is_crowded = false;  // There are too many connections, and the client is only to be told so.
  std::unique_ptr<Login> login;
};

}  // namespace restante::access
