#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "io/network.h"

// What the two sides of TLS share.
namespace restante::real {

using Ssl = std::unique_ptr<SSL, void (*)(SSL*)>;

// The queue of errors is the thread's, so it is emptied before any fiber suspends.
std::string take_openssl_error();

// `ssl` must know its side. The Stream keeps `context` alive. Errc::denied for a certificate that fails.
Result<std::unique_ptr<Stream>> shake_hands(Ssl ssl, std::shared_ptr<const void> context,
                                            std::unique_ptr<Stream> plain, Instant deadline);

}  // namespace restante::real
