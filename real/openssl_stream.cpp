#include "real/openssl_stream.h"

#include <openssl/err.h>

#include <array>

#include "io/scheduler.h"

namespace restante::real {
namespace {

constexpr std::size_t record_bytes = 16UZ << 10;
constexpr std::size_t read_bytes = 4UZ << 10;

// OpenSSL sees only memory, so no fiber ever suspends inside it.
class TlsStream final : public Stream {
 public:
  TlsStream(Ssl ssl, std::shared_ptr<const void> context, std::unique_ptr<Stream> plain)
      : context_(std::move(context)), plain_(std::move(plain)), ssl_(std::move(ssl)) {
    ::SSL_set_bio(ssl_.get(), ::BIO_new(::BIO_s_mem()), ::BIO_new(::BIO_s_mem()));
  }

  Result<void> shake_hands(Instant deadline) {
    for (;;) {
      const Result<bool> done = outcome_of(::SSL_do_handshake(ssl_.get()));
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
    std::string error = take_openssl_error();
    const auto verified = ::SSL_get_verify_result(ssl_.get());
    if (verified == X509_V_OK) return fail(Errc::closed, std::move(error));
    return fail(Errc::denied,
                std::string("the certificate is refused: ") + ::X509_verify_cert_error_string(verified));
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

  std::shared_ptr<const void> context_;
  std::unique_ptr<Stream> plain_;
  Ssl ssl_;
};

}  // namespace

std::string take_openssl_error() {
  std::array<char, 256> text{};
  ::ERR_error_string_n(::ERR_get_error(), text.data(), text.size());
  ::ERR_clear_error();
  return text.data();
}

Result<std::unique_ptr<Stream>> shake_hands(Ssl ssl, std::shared_ptr<const void> context,
                                            std::unique_ptr<Stream> plain, Instant deadline) {
  auto stream = std::make_unique<TlsStream>(std::move(ssl), std::move(context), std::move(plain));
  TRY(stream->shake_hands(deadline));
  return stream;
}

}  // namespace restante::real
