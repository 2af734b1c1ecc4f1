#include "core/wire/connection.h"

#include "io/scheduler.h"

namespace restante::wire {
namespace {

constexpr std::size_t output_bytes = 64UZ << 10;

}  // namespace

Connection::Connection(std::unique_ptr<Stream> stream, Duration patience)
    : stream_(std::move(stream)),
      peer_(stream_->peer()),
      patience_(patience),
      flushing_(*this),
      input_(flushing_, patience) {}

void Connection::set_patience(Duration patience) {
  patience_ = patience;
  input_.set_patience(patience);
}

Result<void> Connection::receive(std::uint64_t count, const std::function<void(std::string_view)>& sink) {
  while (count > 0) {
    const std::string_view bytes = TRY(input_.some(count));
    count -= bytes.size();
    sink(bytes);
  }
  return {};
}

Result<void> Connection::send(std::string_view bytes) {
  if (output_.size() + bytes.size() > output_bytes) {
    std::string full = std::exchange(output_, {});
    TRY(write(full));
    full.clear();
    if (output_.empty()) output_ = std::move(full);  // More is coming, so its memory is worth keeping.
  }
  // Piece by piece, so that the patience measures a silent peer and not a slow one.
  for (; bytes.size() > output_bytes; bytes.remove_prefix(output_bytes)) {
    TRY(write(bytes.substr(0, output_bytes)));
  }
  output_ += bytes;
  return written_;
}

Result<void> Connection::flush() { return write(std::exchange(output_, {})); }

void Connection::finish() {
  if (flush()) stream_->end_writing(deadline_in(patience_));
}

Result<void> Connection::write(std::string_view bytes) {
  if (written_ && !bytes.empty())
    written_ = (deflate_ ? *deflate_ : *stream_).write(bytes, deadline_in(patience_));
  return written_;
}

Result<std::size_t> Connection::read(std::span<char> buffer, Instant deadline) {
  TRY(flush());
  // A peer that always has more to say must neither starve the others nor outlast a shutdown.
  yield();
  if (is_cancelled()) return fail(Errc::cancelled);
  if (deadline_in(0s) > deadline_) return fail(Errc::timed_out);
  if (unread_.empty()) return (deflate_ ? *deflate_ : *stream_).read(buffer, std::min(deadline, deadline_));
  const std::size_t count = unread_.copy(buffer.data(), buffer.size());
  unread_.erase(0, count);
  return count;
}

std::string Connection::take_unread() {
  const std::string buffered(input_.buffered());
  input_.skip(buffered.size());
  return buffered + std::exchange(unread_, {});
}

Result<void> Connection::start_tls(Tls& tls) {
  TRY(flush());
  take_unread();
  Result<std::unique_ptr<Stream>> secured =
      tls.accept(std::move(stream_), std::min(deadline_in(patience_), deadline_));
  if (!secured) return written_ = std::unexpected(secured.error());
  stream_ = *std::move(secured);
  return {};
}

Result<void> Connection::start_compression() {
  TRY(flush());
  deflate_ = TRY(Deflate::over(*stream_, take_unread()));
  return {};
}

Result<void> Connection::stop_compression() {
  TRY(flush());
  if (deflate_) unread_ = std::exchange(deflate_, nullptr)->finish();
  return {};
}

}  // namespace restante::wire
