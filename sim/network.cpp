#include "sim/network.h"

#include <algorithm>
#include <deque>

#include "sim/host.h"
#include "sim/process.h"

namespace restante::sim {
namespace {

// One direction of a connection.
struct Pipe {
  std::string arrived;
  std::size_t in_flight = 0;
  std::size_t capacity = 0;
  Duration last_arrival{};
  bool ended = false;   // Nothing follows `arrived`.
  bool broken = false;  // Nobody will read.
  WaitQueue changed;

  std::size_t room() const { return capacity - arrived.size() - in_flight; }

  void reset() {
    arrived.clear();
    ended = broken = true;
    changed.wake_all();
  }
};

// Shows the reader one direction of a connection, line by line.
class Transcript {
 public:
  Transcript(World& world, char arrow) : world_(world), arrow_(arrow) {}

  void add(const std::string& actor, std::string_view bytes) {
    for (const char c : actor.empty() ? "" : bytes) {
      if (c == '\n') world_.remark(actor, "{} {}", arrow_, std::exchange(line_, {}));
      if (c != '\n' && c != '\r' && line_.size() < longest)
        line_ += c == '\t' || (c >= ' ' && c <= '~') ? c : '?';
    }
  }

 private:
  static constexpr std::size_t longest = 200;

  World& world_;
  char arrow_;
  std::string line_;
};

class SimStream final : public Stream {
 public:
  SimStream(Host& here, Host& there, Endpoint peer, std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out,
            std::string actor = "")
      : world_(here.world()),
        here_(here),
        there_(there),
        peer_(std::move(peer)),
        in_(std::move(in)),
        out_(std::move(out)),
        actor_(std::move(actor)) {}

  ~SimStream() override {
    travel([in = in_, out = out_] {
      out->ended = in->broken = true;
      out->changed.wake_all();
      in->changed.wake_all();
    });
  }

  Result<std::size_t> read(std::span<char> buffer, Instant deadline) override {
    TRY(in_->changed.wait_until([this] { return !in_->arrived.empty() || in_->ended; }, deadline));
    if (in_->arrived.empty()) return fail(Errc::closed);
    const std::size_t count = in_->arrived.copy(buffer.data(), buffer.size());
    heard_.add(actor_, {buffer.data(), count});
    in_->arrived.erase(0, count);
    in_->changed.wake_all();
    return count;
  }

  Result<void> write(std::string_view bytes, Instant deadline) override {
    world_.trace().absorb(bytes);
    said_.add(actor_, bytes);
    if (!peer_.is_unix() && world_.strikes("connection_reset", world_.odds().connection_reset)) {
      travel([in = in_, out = out_] {
        in->reset();
        out->reset();
      });
    }
    while (!bytes.empty()) {
      TRY(out_->changed.wait_until([this] { return out_->broken || out_->room() > 0; }, deadline));
      if (out_->broken) return fail(Errc::closed);
      std::size_t count = std::min(bytes.size(), out_->room());
      if (world_.chance().one_in(3)) count = world_.chance().between(1, count);
      send(bytes.substr(0, count));
      bytes.remove_prefix(count);
    }
    return {};
  }

  const Endpoint& peer() const override { return peer_; }

 private:
  void send(std::string_view bytes) {
    out_->in_flight += bytes.size();
    travel([out = out_, piece = std::string(bytes)] {
      out->in_flight -= piece.size();
      if (!out->ended) out->arrived += piece;
      out->changed.wake_all();
    });
  }

  // `arrival` happens at the other end, after all that this end has sent before.
  void travel(Task arrival) {
    const Duration delay = world_.latency(100us, peer_.is_unix() ? 0 : world_.odds().network_stall);
    const Duration healed =
        &here_ == &there_ ? 0s : std::max(here_.partition().mute_until, there_.partition().deaf_until);
    out_->last_arrival = std::max({out_->last_arrival, world_.elapsed() + delay, healed});
    world_.after(out_->last_arrival - world_.elapsed(), std::move(arrival));
  }

  World& world_;
  Host& here_;
  Host& there_;
  Endpoint peer_;
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
  std::string actor_;  // Only at the caller's end, and only for a reader.
  Transcript said_{world_, '>'};
  Transcript heard_{world_, '<'};
};

std::shared_ptr<Pipe> make_pipe(Random& chance) {
  auto pipe = std::make_shared<Pipe>();
  pipe->capacity = chance.one_in(8) ? chance.between(256, 1024) : 64 << 10;
  return pipe;
}

std::string slot_of(const Endpoint& endpoint) {
  return endpoint.is_unix() ? endpoint.path : std::to_string(endpoint.port);
}

}  // namespace

class SimListener final : public Listener {
 public:
  SimListener(Host& host, Endpoint endpoint) : host_(host), endpoint_(std::move(endpoint)) {
    host_.listeners().emplace(slot_of(endpoint_), this);
  }
  ~SimListener() override { host_.listeners().erase(slot_of(endpoint_)); }

  Result<std::unique_ptr<Stream>> accept() override {
    TRY(arrivals_.wait_until([this] { return !backlog_.empty(); }));
    std::unique_ptr<Stream> stream = std::move(backlog_.front());
    backlog_.pop_front();
    return stream;
  }

  const Endpoint& endpoint() const override { return endpoint_; }

  void admit(std::unique_ptr<Stream> stream) {
    backlog_.push_back(std::move(stream));
    arrivals_.wake_one();
  }

 private:
  Host& host_;
  Endpoint endpoint_;
  std::deque<std::unique_ptr<Stream>> backlog_;
  WaitQueue arrivals_;
};

Result<std::unique_ptr<Listener>> SimNetwork::listen(const Endpoint& endpoint) {
  Host& host = process_.host();
  Endpoint bound = endpoint;
  if (!bound.is_unix() && bound.port == 0) {
    for (bound.port = 32768; host.listeners().contains(slot_of(bound));) ++bound.port;
  }
  if (host.listeners().contains(slot_of(bound))) return fail(Errc::busy, bound.text() + " is in use");
  return std::make_unique<SimListener>(host, bound);
}

Result<std::unique_ptr<Stream>> SimNetwork::connect(const Endpoint& endpoint, Instant deadline) {
  World& world = process_.world();
  WaitQueue nobody;
  const Instant answered =
      deadline_in(world.latency(200us, endpoint.is_unix() ? 0 : world.odds().network_stall));
  TRY(tolerate(Errc::timed_out, nobody.wait(std::min(answered, deadline))));
  if (deadline < answered) return fail(Errc::timed_out);

  Host* host = endpoint.is_local() ? &process_.host() : world.find_host(endpoint.host);
  if (host == nullptr || !host->listeners().contains(slot_of(endpoint))) {
    return fail(Errc::closed, "nobody listens on " + endpoint.text());
  }
  world.remark(world.actor(), "connects to {}", endpoint.text());
  // What goes through a local socket is mostly binary.
  const std::string actor = world.trace().has_reader() && !endpoint.is_unix() ? world.actor() : "";
  const std::shared_ptr<Pipe> there = make_pipe(world.chance());
  const std::shared_ptr<Pipe> back = make_pipe(world.chance());
  const Endpoint caller = endpoint.is_local() ? endpoint : Endpoint{.host = process_.host().name()};
  host->listeners()
      .at(slot_of(endpoint))
      ->admit(std::make_unique<SimStream>(*host, process_.host(), caller, there, back));
  return std::make_unique<SimStream>(process_.host(), *host, endpoint, back, there, actor);
}

}  // namespace restante::sim
