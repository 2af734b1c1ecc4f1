#include "real/openssl_tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "io/scheduler.h"

namespace restante::real {

using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

struct OpensslTls::Contexts {
  std::vector<Context> all;
};

namespace {

constexpr std::size_t record_bytes = 16UZ << 10;
constexpr std::size_t read_bytes = 4UZ << 10;

// The queue of errors is the thread's, so it is emptied before any fiber suspends.
std::string take_error() {
  std::array<char, 256> text{};
  ::ERR_error_string_n(::ERR_get_error(), text.data(), text.size());
  ::ERR_clear_error();
  return text.data();
}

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
  if (!context) return fail(Errc::unavailable, take_error());
  SSL_CTX* raw = context.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS);
  ::SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  ::SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return 0; });  // Else it would prompt.
  if (::SSL_CTX_use_certificate_chain_file(raw, certificate.chain_file.c_str()) != 1) {
    return fail(Errc::invalid,
                certificate.chain_file + " cannot be read as a certificate in PEM: " + take_error());
  }
  const std::string& key_file = certificate.key_file.empty() ? certificate.chain_file : certificate.key_file;
  if (::SSL_CTX_use_PrivateKey_file(raw, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      ::SSL_CTX_check_private_key(raw) != 1) {
    return fail(Errc::invalid,
                key_file + " cannot be read as its certificate's key, in PEM and with no passphrase: " +
                    take_error());
  }
  return context;
}

// OpenSSL sees only memory, so no fiber ever suspends inside it.
class TlsStream final : public Stream {
 public:
  TlsStream(std::shared_ptr<const OpensslTls::Contexts> contexts, std::unique_ptr<Stream> plain)
      : contexts_(std::move(contexts)),
        plain_(std::move(plain)),
        ssl_(::SSL_new(contexts_->all.front().get()), ::SSL_free) {
    INVARIANT(ssl_ != nullptr);
    ::SSL_set_bio(ssl_.get(), ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
  }

  Result<void> shake_hands(Instant deadline) {
    for (;;) {
      const Result<bool> done = outcome_of(::SSL_accept(ssl_.get()));
      TRY(send_output(deadline));  // An alert, too.
      if (TRY(done)) return {};
      TRY(receive_input(deadline));
    }
  }

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    std::size_t count = 0;
    while (!TRY(outcome_of(::SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count))))
      TRY(receive_input(deadline));
    return count;
  }

  Result<void> write(std::string_view bytes, Instant deadline) override {
    for (std::size_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
      if (!TRY(outcome_of(
              ::SSL_write_ex(ssl_.get(), bytes.data(), std::min(bytes.size(), record_bytes), &count))))
        return fail(Errc::closed);
      TRY(send_output(deadline));
    }
    return {};
  }

  void end_writing(Instant deadline) override {
    ::SSL_shutdown(ssl_.get());
    ::ERR_clear_error();
    (void)send_output(deadline);
  }

  const Endpoint& peer() const override { return plain_->peer(); }

 private:
  // False if it needs more input.
  Result<bool> outcome_of(int returned) {
    if (returned == 1 || ::SSL_get_error(ssl_.get(), returned) == SSL_ERROR_WANT_READ) return returned == 1;
    return fail(Errc::closed, take_error());
  }

  Result<void> receive_input(Instant deadline) {
    yield();  // Records can be empty, and come without end.
    if (is_cancelled()) return fail(Errc::cancelled);
    if (deadline_in(0s) > deadline) return fail(Errc::timed_out);
    if (::BIO_ctrl_pending(::SSL_get_wbio(ssl_.get())) > record_bytes)
      return fail(Errc::closed, "the peer only asks for new keys");
    std::string piece(read_bytes, '\0');
    ::BIO_write(::SSL_get_rbio(ssl_.get()), piece.data(),
                static_cast<int>(TRY(plain_->read(piece, deadline))));
    return {};
  }

  Result<void> send_output(Instant deadline) {
    BIO* output = ::SSL_get_wbio(ssl_.get());
    std::string bytes(::BIO_ctrl_pending(output), '\0');
    if (bytes.empty()) return {};
    ::BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    return plain_->write(bytes, deadline);
  }

  std::shared_ptr<const OpensslTls::Contexts> contexts_;
  std::unique_ptr<Stream> plain_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

}  // namespace

Result<void> OpensslTls::load(const std::vector<Certificate>& certificates) {
  auto contexts = std::make_shared<Contexts>();
  for (const Certificate& certificate : certificates) {
    SSL_CTX* context = contexts->all.emplace_back(TRY(make_context(certificate))).get();
    SSL_CTX_set_tlsext_servername_callback(context, choose_by_name);  // NOLINT(*-cstyle-cast): the macro's.
    SSL_CTX_set_tlsext_servername_arg(context, contexts.get());
  }
  const std::scoped_lock lock(mutex_);
  contexts_ = std::move(contexts);
  return {};
}

Result<std::unique_ptr<Stream>> OpensslTls::accept(std::unique_ptr<Stream> plain, Instant deadline) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Contexts> contexts = contexts_;
  lock.unlock();
  auto stream = std::make_unique<TlsStream>(std::move(contexts), std::move(plain));
  TRY(stream->shake_hands(deadline));
  return stream;
}

}  // namespace restante::real
