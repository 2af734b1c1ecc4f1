#include "core/embedded/socket_client.h"

#include "core/embedded/socket_protocol.h"
#include "io/scheduler.h"

namespace restante::embedded {
namespace {

using Call = Request::Call;
using Line = std::unique_ptr<wire::Connection>;

constexpr std::size_t max_idle_lines = 16;

class SocketWatch final : public Watch {
 public:
  explicit SocketWatch(Line line) : line_(std::move(line)) {}

  Result<void> next(Instant deadline) override {
    const Instant now = Scheduler::current().clock().now();
    line_->input().set_patience(deadline == never ? Duration::max() : deadline - now);
    TRY(line_->input().some(SIZE_MAX));
    return {};
  }

 private:
  Line line_;
};

class SocketStore final : public ObjectStore {
 public:
  SocketStore(Network& network, Endpoint socket) : network_(network), socket_(std::move(socket)) {}

  Result<void> dial() {
    auto stream = TRY(network_.connect(socket_, deadline_in(socket_patience)));
    auto line = std::make_unique<wire::Connection>(std::move(stream), socket_patience);
    const std::uint64_t incarnation = TRY(receive<Reply>(*line)).incarnation;
    if (incarnation_.value_or(incarnation) != incarnation) return fail(Errc::closed, "it has been restarted");
    incarnation_ = incarnation;
    idle_.push_back(std::move(line));
    return {};
  }

  std::vector<Result<Version>> write(std::span<const WriteOp> ops) override {
    std::vector<Result<Version>> versions;
    const Request request{.call = Call::write, .writes = {ops.begin(), ops.end()}};
    for (const Result<Answer>& answer : ask(request, ops.size(), Errc::outcome_unknown)) {
      versions.push_back(answer ? Result<Version>(answer->view.version) : std::unexpected(answer.error()));
    }
    return versions;
  }

  std::vector<Result<ObjectView>> read(std::span<const ReadOp> ops) override {
    std::vector<Result<ObjectView>> views;
    const Request request{.call = Call::read, .reads = {ops.begin(), ops.end()}};
    for (Result<Answer>& answer : ask(request, ops.size(), Errc::unavailable)) {
      views.push_back(answer ? Result<ObjectView>(std::move(answer->view)) : std::unexpected(answer.error()));
    }
    return views;
  }

  Result<void> sync(Site) override { return order({.call = Call::sync}, Errc::outcome_unknown); }

  Result<Listing> list(const ListOp& op) override {
    return TRY(ask({.call = Call::list, .list = op}, 1, Errc::unavailable).front()).listing;
  }

  Result<void> lock(const LockOp& op) override {
    return order({.call = Call::lock, .lock = op}, Errc::outcome_unknown);
  }

  Result<std::unique_ptr<Watch>> watch(const ObjectId& object) override {
    Line line;
    TRY(ask({.call = Call::watch, .object = object}, 1, Errc::unavailable, &line).front());
    return std::make_unique<SocketWatch>(std::move(line));
  }

  Result<void> notify(const ObjectId& object) override {
    return order({.call = Call::notify, .object = object}, Errc::unavailable);
  }

  Result<std::vector<StoreFlaw>> scrub(std::uint8_t part, bool repair) override {
    return TRY(ask({.call = Call::scrub, .part = part, .repair = repair}, 1, Errc::outcome_unknown).front())
        .flaws;
  }

  Result<void> compact() override { return order({.call = Call::compact}, Errc::outcome_unknown); }

  bool is_exclusive() const override { return true; }

 private:
  Result<void> order(const Request& request, Errc if_unanswered) {
    TRY(ask(request, 1, if_unanswered).front());
    return {};
  }

  std::vector<Result<Answer>> ask(const Request& request, std::size_t count, Errc if_unanswered,
                                  Line* keep = nullptr) {
    Result<Reply> reply = exchange(request, if_unanswered, keep);
    if (reply && reply->answers.size() != count) reply = fail(if_unanswered, "the server's reply is damaged");
    std::vector<Result<Answer>> answers;
    for (std::size_t i = 0; i < count; ++i) {
      const std::optional<Error> error = reply ? reply->answers[i].error : reply.error();
      answers.push_back(error ? std::unexpected(*error) : Result<Answer>(std::move(reply->answers[i])));
    }
    return answers;
  }

  Result<Reply> exchange(const Request& request, Errc if_unanswered, Line* keep) {
    const Shield shield;
    const auto lost = [this](Errc code, const Error& cause) {
      return fail(code, "lost the server at " + socket_.path + ": " + cause.message);
    };
    if (idle_.empty()) {
      if (const Result<void> dialled = dial(); !dialled) return lost(Errc::unavailable, dialled.error());
    }
    Line line = std::move(idle_.back());
    idle_.pop_back();
    if (const Result<void> sent = send(*line, request); !sent) return lost(if_unanswered, sent.error());
    const bool is_long = request.call == Call::scrub || request.call == Call::compact;
    line->input().set_patience(is_long ? Duration::max() : socket_patience);
    Result<Reply> reply = receive<Reply>(*line);
    if (!reply) return lost(if_unanswered, reply.error());
    if (keep != nullptr) {
      *keep = std::move(line);
    } else if (idle_.size() < max_idle_lines) {
      idle_.push_back(std::move(line));
    }
    return reply;
  }

  Network& network_;
  Endpoint socket_;
  std::optional<std::uint64_t> incarnation_;
  std::vector<Line> idle_;
};

}  // namespace

Result<std::unique_ptr<ObjectStore>> connect_to_store(Network& network, const Endpoint& socket) {
  auto store = std::make_unique<SocketStore>(network, socket);
  TRY(store->dial());
  return store;
}

}  // namespace restante::embedded
