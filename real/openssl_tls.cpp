#include "real/openssl_tls.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <ctime>

#include "real/openssl_stream.h"

namespace restante::real {

using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

struct OpensslTls::Contexts {
  std::vector<Context> all;
  std::map<std::string, std::chrono::sys_seconds> ends;
};

namespace {

int choose_by_name(SSL* ssl, int* /*alert*/, void* contexts) {
  const char* name = ::SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
  for (const Context& context : static_cast<const OpensslTls::Contexts*>(contexts)->all) {
    if (name == nullptr ||
        ::X509_check_host(::SSL_CTX_get0_certificate(context.get()), name, 0, 0, nullptr) != 1)
      continue;
    ::SSL_set_SSL_CTX(ssl, context.get());
    break;
  }
  return SSL_TLSEXT_ERR_OK;
}

Result<Context> make_context(const Certificate& certificate) {
  Context context(::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free);
  if (!context) return fail(Errc::unavailable, take_openssl_error());
  SSL_CTX* raw = context.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS);
  ::SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  ::SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return 0; });  // Else it would prompt.
  if (::SSL_CTX_use_certificate_chain_file(raw, certificate.chain_file.c_str()) != 1) {
    return fail(Errc::invalid,
                certificate.chain_file + " cannot be read as a certificate in PEM: " + take_openssl_error());
  }
  const std::string& key_file = certificate.key_file.empty() ? certificate.chain_file : certificate.key_file;
  if (::SSL_CTX_use_PrivateKey_file(raw, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      ::SSL_CTX_check_private_key(raw) != 1) {
    return fail(Errc::invalid,
                key_file + " cannot be read as its certificate's key, in PEM and with no passphrase: " +
                    take_openssl_error());
  }
  return context;
}

// One whose date cannot be read is as good as expired.
std::chrono::sys_seconds end_of_certificate(const SSL_CTX* context) {
  std::tm end{};
  if (::ASN1_TIME_to_tm(::X509_get0_notAfter(::SSL_CTX_get0_certificate(context)), &end) != 1) return {};
  return std::chrono::sys_seconds(std::chrono::seconds(::timegm(&end)));
}

Result<void> demand_certificates(SSL_CTX* context, const std::string& ca_file) {
  if (::SSL_CTX_load_verify_file(context, ca_file.c_str()) != 1)
    return fail(Errc::invalid, ca_file + " cannot be read as certificates in PEM: " + take_openssl_error());
  ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without one, OpenSSL fails the handshake of a client that offers to resume a session.
  constexpr unsigned char session_context = 1;
  ::SSL_CTX_set_session_id_context(context, &session_context, 1);
  return {};
}

}  // namespace

Result<void> OpensslTls::load(const std::vector<Certificate>& certificates,
                              const std::string& client_ca_file) {
  auto contexts = std::make_shared<Contexts>();
  for (const Certificate& certificate : certificates) {
    SSL_CTX* context = contexts->all.emplace_back(TRY(make_context(certificate))).get();
    contexts->ends[certificate.chain_file] = end_of_certificate(context);
    if (!client_ca_file.empty()) TRY(demand_certificates(context, client_ca_file));
    SSL_CTX_set_tlsext_servername_callback(context, choose_by_name);  // NOLINT(*-cstyle-cast): the macro's.
    SSL_CTX_set_tlsext_servername_arg(context, contexts.get());
  }
  const std::scoped_lock lock(mutex_);
  contexts_ = std::move(contexts);
  return {};
}

std::map<std::string, std::chrono::sys_seconds> OpensslTls::ends() {
  const std::scoped_lock lock(mutex_);
  return contexts_ ? contexts_->ends : Contexts().ends;
}

Result<std::unique_ptr<Stream>> OpensslTls::accept(std::unique_ptr<Stream> plain, Instant deadline) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Contexts> contexts = contexts_;
  lock.unlock();
  Ssl ssl(::SSL_new(contexts->all.front().get()), ::SSL_free);
  INVARIANT(ssl != nullptr);
  ::SSL_set_accept_state(ssl.get());
  return shake_hands(std::move(ssl), std::move(contexts), std::move(plain), deadline);
}

}  // namespace restante::real
