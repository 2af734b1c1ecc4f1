#include "core/wire/deflate.h"

#include <zlib.h>

#include "io/scheduler.h"

namespace restante::wire {
namespace {

constexpr std::string_view flush_marker("\0\0\xff\xff", 4);
constexpr std::size_t piece_bytes = 4096;
// 50 KiB instead of zlib's usual 260, for a few percent more output.
constexpr int window_bits = 13;
constexpr int memory_level = 5;

void aim(z_stream& state, std::string_view input, std::span<char> output) {
  // NOLINTBEGIN(*-reinterpret-cast): zlib takes unsigned bytes.
  state.next_in = reinterpret_cast<const Bytef*>(input.data());
  state.next_out = reinterpret_cast<Bytef*>(output.data());
  // NOLINTEND(*-reinterpret-cast)
  state.avail_in = static_cast<uInt>(input.size());
  state.avail_out = static_cast<uInt>(output.size());
}

class Zlib final : public Deflate {
 public:
  Zlib(Stream& stream, std::string unread) : stream_(stream), input_(std::move(unread)) {}
  ~Zlib() override {
    ::inflateEnd(&inflater_);
    ::deflateEnd(&deflater_);
  }

  bool start() {
    return inflateInit2(&inflater_, -MAX_WBITS) == Z_OK &&
           deflateInit2(&deflater_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -window_bits, memory_level,
                        Z_DEFAULT_STRATEGY) == Z_OK;
  }

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    for (;;) {
      const std::size_t count = TRY(inflate_some(buffer));
      if (count > 0) return count;
      if (input_.empty()) TRY(fill(deadline));
    }
  }

  Result<void> write(std::string_view bytes, Instant deadline) override {
    std::string piece(std::max(bytes.size() / 2, piece_bytes), '\0');
    do {
      aim(deflater_, bytes, piece);
      INVARIANT(::deflate(&deflater_, Z_SYNC_FLUSH) != Z_STREAM_ERROR);
      bytes.remove_prefix(bytes.size() - deflater_.avail_in);
      TRY(stream_.write(std::string_view(piece).substr(0, piece.size() - deflater_.avail_out), deadline));
    } while (deflater_.avail_out == 0);
    return {};
  }

  const Endpoint& peer() const override { return stream_.peer(); }

  std::string finish() override {
    const Instant deadline = deadline_in(1s);  // Not every kind of flush leaves a marker.
    std::string ignored(piece_bytes, '\0');
    while (last_bytes_ != flush_marker && (!input_.empty() || fill(deadline)) && inflate_some(ignored)) {
    }
    return input_;
  }

 private:
  Result<void> fill(Instant deadline) {
    yield();
    std::string piece(piece_bytes, '\0');
    input_.assign(piece, 0, TRY(stream_.read(piece, deadline)));
    return is_cancelled() ? fail(Errc::cancelled) : Result<void>();
  }

  // Stops at each marker, since what follows one may no longer be compressed.
  Result<std::size_t> inflate_some(std::span<char> buffer) {
    const std::size_t marker = (last_bytes_ + input_).find(flush_marker, last_bytes_ == flush_marker ? 1 : 0);
    const std::string_view offered = std::string_view(input_).substr(
        0, marker == std::string::npos ? marker : marker + flush_marker.size() - last_bytes_.size());
    aim(inflater_, offered, buffer);
    const int status = ::inflate(&inflater_, Z_SYNC_FLUSH);
    const std::size_t count = buffer.size() - inflater_.avail_out;
    const std::size_t used = offered.size() - inflater_.avail_in;
    last_bytes_ += offered.substr(0, used);
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), flush_marker.size()));
    input_.erase(0, used);
    if (count == 0 && status != Z_OK && status != Z_BUF_ERROR)
      return fail(Errc::closed, "the compressed stream has ended");
    return count;
  }

  Stream& stream_;
  std::string input_;
  std::string last_bytes_;  // That were inflated.
  z_stream inflater_{};
  z_stream deflater_{};
};

}  // namespace

Result<std::unique_ptr<Deflate>> Deflate::over(Stream& stream, std::string unread) {
  auto zlib = std::make_unique<Zlib>(stream, std::move(unread));
  if (!zlib->start()) return fail(Errc::unavailable, "zlib cannot start");
  return zlib;
}

}  // namespace restante::wire
