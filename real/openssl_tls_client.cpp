#include "real/openssl_tls_client.h"

#include <openssl/x509v3.h>

#include "io/ip_address.h"
#include "real/openssl_stream.h"

namespace restante::real {
namespace {

class OpensslTlsClient final : public TlsClient {
 public:
  explicit OpensslTlsClient(std::shared_ptr<SSL_CTX> context) : context_(std::move(context)) {}

  Result<std::unique_ptr<Stream>> connect(std::unique_ptr<Stream> plain, const std::string& name,
                                          Instant deadline) override {
    // To OpenSSL, an empty name means any.
    if (name.empty()) return fail(Errc::denied, "there is no name to check the certificate against");
    Ssl ssl(::SSL_new(context_.get()), ::SSL_free);
    if (!ssl || !expect_name(ssl.get(), name)) return fail(Errc::unavailable, take_openssl_error());
    ::SSL_set_connect_state(ssl.get());
    return shake_hands(std::move(ssl), context_, std::move(plain), deadline);
  }

 private:
  static bool expect_name(SSL* ssl, std::string name) {
    if (IpAddress::parse(name))
      return ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), name.c_str()) == 1;
    ::SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return ::SSL_set1_host(ssl, name.c_str()) == 1 &&
           ::SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) == 1;
  }

  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace

Result<std::unique_ptr<TlsClient>> make_tls_client(const std::string& ca_file) {
  std::shared_ptr<SSL_CTX> context(::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free);
  if (!context) return fail(Errc::unavailable, take_openssl_error());
  SSL_CTX* raw = context.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  ::SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION);
  ::SSL_CTX_set_verify(raw, SSL_VERIFY_PEER, nullptr);
  if (ca_file.empty()) {
    if (::SSL_CTX_set_default_verify_paths(raw) != 1) return fail(Errc::unavailable, take_openssl_error());
  } else if (::SSL_CTX_load_verify_file(raw, ca_file.c_str()) != 1) {
    return fail(Errc::invalid, ca_file + " cannot be read as certificates in PEM: " + take_openssl_error());
  }
  return std::make_unique<OpensslTlsClient>(std::move(context));
}

}  // namespace restante::real
