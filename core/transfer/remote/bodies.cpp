// A server may answer in any order, and name a message only after its bytes. So small messages are fetched
// in batches that fit in memory. A large one, and any that its batch did not bring, is fetched alone: then
// its bytes can stream, and a failure is its own.
#include "core/transfer/remote/bodies.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <set>

#include "core/transfer/remote/fetched.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t batch_messages = 500;  // Keeps a command within the 8,192 bytes of RFC 7162.
constexpr std::uint64_t batch_bytes = 8UZ << 20;
constexpr std::uint64_t max_held_bytes = 2 * batch_bytes;  // Sizes can be estimates.

Command fetch_command(const auto& uids) {
  return {{fmt::format("UID FETCH {} (UID BODY.PEEK[])", fmt::join(uids, ","))}};
}

class Reader {
 public:
  Reader(Session& session, Receiver& receiver) : session_(session), receiver_(receiver) {}

  Result<void> run(std::span<const Listed> messages) {
    for (std::size_t index = 0; index < messages.size(); ++index) {
      const mail::Uid uid = messages[index].location.remote_uid;
      if (!held_.contains(uid) && !missed_.contains(uid)) TRY(fetch_batch(messages.subspan(index)));
      missed_.erase(uid);
      Result<void> outcome;
      if (const auto held = held_.extract(uid)) {
        held_bytes_ -= held.mapped().size();
        TRY(receiver_.write(held.mapped()));
      } else {
        outcome = TRY(fetch_alone(uid, messages[index].size)).outcome;
      }
      TRY(receiver_.end(index, outcome));
    }
    return {};
  }

 private:
  struct Ending {
    Result<void> outcome;
  };

  struct Attempt {
    Reply reply;
    std::uint64_t written = 0;
    bool has_body = false;  // All of it.
  };

  std::vector<mail::Uid> choose_batch(std::span<const Listed> messages) const {
    std::vector<mail::Uid> uids;
    std::uint64_t bytes = held_bytes_;
    for (const Listed& message : messages.first(std::min(messages.size(), batch_messages))) {
      const mail::Uid uid = message.location.remote_uid;
      if (held_.contains(uid) || missed_.contains(uid)) continue;
      bytes += message.size;
      if (bytes > batch_bytes) break;
      uids.push_back(uid);
    }
    return uids;
  }

  Result<void> fetch_batch(std::span<const Listed> messages) {
    const std::vector<mail::Uid> uids = choose_batch(messages);
    if (uids.empty()) return {};
    std::set<mail::Uid> wanted(uids.begin(), uids.end());
    std::string body;
    bool fits = true;
    const BodySink gather = [&](mail::Uid, std::string_view bytes) -> Result<void> {
      fits = fits && held_bytes_ + body.size() + bytes.size() <= max_held_bytes;
      if (fits) body += bytes;
      return {};
    };
    const auto keep = [&](const Fetched& fetched) -> Result<void> {
      if (fits && !body.empty() && wanted.erase(fetched.uid) > 0) {
        held_bytes_ += body.size();
        body.shrink_to_fit();
        held_[fetched.uid] = std::move(body);
        session_.note_progress();
      }
      body = {};
      fits = true;
      return {};
    };
    const Reply reply = TRY(session_.ask(fetch_command(uids), on_fetch(keep, gather)));
    if (!reply.is_ok()) distrust(uids);
    for (const mail::Uid uid : uids) {
      if (!wanted.contains(uid)) continue;
      missed_.insert(uid);
      if (!reply.is_ok()) break;  // The server may have stopped at this one, so the others get a new batch.
    }
    return {};
  }

  // A failure does not tell which of the bodies that came before it is a stand-in, or only a part.
  void distrust(std::span<const mail::Uid> uids) {
    for (const mail::Uid uid : uids) {
      const auto held = held_.extract(uid);
      if (!held) continue;
      held_bytes_ -= held.mapped().size();
      missed_.insert(uid);
    }
  }

  Result<Ending> fetch_alone(mail::Uid uid, std::uint64_t listed_size) {
    Attempt attempt = TRY(stream(uid));
    if (attempt.reply.is_broken() && attempt.written == 0) attempt = TRY(stream(uid));
    const bool is_whole = attempt.has_body && attempt.reply.is_ok();
    if (is_whole && attempt.written > 0) return Ending{};
    if (TRY(is_gone(session_, uid))) return Ending{fail(Errc::not_found, "it has been expunged")};
    if (is_whole && listed_size == 0) return Ending{};
    return Ending{fail(Errc::io, why_missing(attempt.reply))};
  }

  Result<Attempt> stream(mail::Uid uid) {
    Attempt attempt;
    Result<void> received;
    const BodySink pass_on = [&](mail::Uid named, std::string_view bytes) -> Result<void> {
      if (attempt.has_body || (named != 0 && named != uid)) return {};
      attempt.written += bytes.size();
      received = receiver_.write(bytes);
      session_.note_progress();
      return received;
    };
    const auto check = [&](const Fetched& fetched) -> Result<void> {
      if (!fetched.has_body || attempt.has_body) return {};
      attempt.has_body = fetched.uid == uid;
      if (!attempt.has_body && attempt.written > 0) return fail(Errc::invalid, "it is about another message");
      return {};
    };
    Result<Reply> reply = session_.ask(fetch_command(std::array{uid}), on_fetch(check, pass_on));
    TRY(received);
    attempt.reply = TRY(std::move(reply));
    return attempt;
  }

  Session& session_;
  Receiver& receiver_;
  std::map<mail::Uid, std::string> held_;
  std::uint64_t held_bytes_ = 0;
  std::set<mail::Uid> missed_;  // By a batch.
};

}  // namespace

Result<void> read_bodies(Session& session, std::span<const Listed> messages, Receiver& receiver) {
  return Reader(session, receiver).run(messages);
}

}  // namespace restante::transfer::remote
