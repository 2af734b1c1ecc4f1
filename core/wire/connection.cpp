#include "core/wire/connection.h"

#include "io/scheduler.h"

namespace restante::wire {
namespace {

constexpr std::size_t output_bytes = 64UZ << 10;

}  // namespace

Connection::Connection(std::unique_ptr<Stream> stream, Duration patience)
    : stream_(std::move(stream)), patience_(patience), flushing_(*this), input_(flushing_, patience) {}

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
  if (output_.size() + bytes.size() > output_bytes) TRY(flush());
  // Piece by piece, so that the patience measures a silent peer and not a slow one.
  for (; bytes.size() > output_bytes; bytes.remove_prefix(output_bytes)) {
    TRY(write(bytes.substr(0, output_bytes)));
  }
  output_ += bytes;
  return written_;
}

Result<void> Connection::flush() { return write(std::exchange(output_, {})); }

Result<void> Connection::write(std::string_view bytes) {
  if (written_ && !bytes.empty()) written_ = stream_->write(bytes, deadline_in(patience_));
  return written_;
}

Result<std::size_t> Connection::FlushingStream::read(std::span<char> buffer, Instant deadline) {
  TRY(connection_.flush());
  // A peer that always has more to say must neither starve the others nor outlast a shutdown.
  yield();
  if (is_cancelled()) return fail(Errc::cancelled);
  return connection_.stream_->read(buffer, deadline);
}

}  // namespace restante::wire
