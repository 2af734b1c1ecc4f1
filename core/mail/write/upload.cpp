#include "core/mail/write/upload.h"

#include <algorithm>

#include "core/mail/removed/handover.h"
#include "core/mime/summary.h"

namespace restante::mail {
namespace {

constexpr std::size_t max_bytes_in_flight = 8UZ << 20;
constexpr std::size_t max_writes_in_flight = 32;
constexpr std::size_t shared_id_bytes = 4;  // Of the blobs of one upload. The other 96 bits keep them apart.

}  // namespace

Upload::Upload(Context& context, std::span<const MailboxRef> mailboxes) : context_(context) {
  for (const MailboxRef& ref : mailboxes) targets_.emplace_back(context, ref);
  begin_blobs();
}

Upload::Upload(Context& context, const MailboxRef& first, std::vector<MailboxId> others)
    : context_(context), others_(std::move(others)) {
  targets_.emplace_back(context, first);
  std::erase(others_, first.id);
  begin_blobs();
}

Upload::~Upload() = default;

void Upload::replace(const MailboxRef& mailbox, Uid uid, const Usage& credit) {
  targets_.front().change.intent().moves_from = {mailbox, {uid}};
  leeway_.credit = credit;
}

void Upload::begin_blobs() {
  summarizer_ = std::make_unique<mime::Summarizer>();
  for (Target& target : targets_) {
    std::vector<Holding>& holdings = target.change.intent().holdings;
    Blob blob{.id = BlobId::draw(context_.ports().random), .chunk_bytes = context_.limits().chunk_bytes};
    // Neighbours share pages of the embedded store, however large that is.
    if (!holdings.empty())
      std::copy_n(holdings.front().blob.id.bytes.begin(), shared_id_bytes, blob.id.bytes.begin());
    holdings.push_back({blob});
  }
}

void Upload::summarize_buffer() {
  run_cpu_heavy(buffer_.size(), [this] { summarizer_->feed(buffer_); });
}

void Upload::end_piece(std::string summary) {
  waiting_bytes_ += buffer_.size() + summary.size();
  pieces_.push_back({messages_.size(), std::exchange(buffer_, {}), std::move(summary)});
}

void Upload::store_for_all() {
  for_each_target([this](Target& target) { return store_pieces(target); });
  pieces_.clear();
  waiting_bytes_ = 0;
}

void Upload::add_message(const Flags& flags, const wire::DateTime& received) {
  summarize_buffer();
  end_piece(codec::encode(summarizer_->finish()));
  messages_.push_back({.received = received, .flags = flags});
}

void Upload::end_message(const Flags& flags, const wire::DateTime& received) {
  add_message(flags, received);
  if (waiting_bytes_ >= context_.limits().chunk_bytes) store_for_all();
  begin_blobs();
}

void Upload::write_heads(std::vector<std::string> heads) {
  INVARIANT(heads.size() == targets_.size());
  for (std::size_t i = 1; i < heads.size(); ++i) {
    INVARIANT(heads[i].size() == heads.front().size());
    targets_[i].head = std::move(heads[i]);
  }
  write(heads.front());
}

void Upload::write(std::string_view bytes) {
  const std::size_t chunk_bytes = context_.limits().chunk_bytes;
  while (!bytes.empty()) {
    if (buffer_.size() == chunk_bytes) {
      summarize_buffer();
      end_piece("");
      store_for_all();
    }
    const std::string_view piece = bytes.substr(0, chunk_bytes - buffer_.size());
    buffer_ += piece;
    bytes.remove_prefix(piece.size());
  }
}

std::vector<Result<Upload::Receipt>> Upload::commit(const Flags& flags, const wire::DateTime& received) {
  add_message(flags, received);
  for_each_target([&](Target& target) -> Result<void> {
    return commit_target(target, [&](MailboxEdit& edit, std::span<const Message> messages) -> Result<void> {
      target.result = Receipt{edit.header().uid_validity, edit.header().uid_next};
      for (const Message& message : messages) TRY(edit.add(message));
      return {};
    });
  });

  const Result<void> synced = context_.store().sync();
  std::vector<Result<Receipt>> results;
  results.reserve(targets_.size());
  for (const Target& target : targets_)
    results.push_back(synced ? target.result : std::unexpected(synced.error()));
  return results;
}

Result<void> Upload::commit_as(const Placing& place) {
  INVARIANT(targets_.size() == 1 && buffer_.empty());
  Target& target = targets_.front();
  TRY(target.result);
  target.change.intent().holdings.resize(messages_.size());
  TRY(commit_target(target, place));
  return context_.store().sync();
}

Result<void> Upload::discard(const Flags& flags, const wire::DateTime& received, HistoryEvent event) {
  INVARIANT(targets_.size() == 1 && messages_.empty());
  Target& target = targets_.front();
  TRY(target.result);
  Account account(context_, target.account);
  TRY(prepare_for_removal(account));
  event.kind = HistoryEvent::Kind::discard;
  set_event(0, event);
  add_message(flags, received);
  const auto place = [&](MailboxEdit& edit, std::span<const Message> messages) -> Result<void> {
    const std::optional<Keeping> keeping = TRY(keeping_for(account, Keeping::Cause::discard, event.actor));
    if (!keeping) return fail(Errc::no_space, "there is no room for a recovery area");
    edit.discard(messages.front(), keeping->actor);
    return {};
  };
  TRY(commit_target(target, place, Effect::removes));
  return context_.store().sync();
}

Result<void> Upload::commit_target(Target& target, const Placing& place, Effect effect) {
  TRY(store_pieces(target));
  std::vector<Message> messages = messages_;
  auto holding = target.change.intent().holdings.begin();
  for (Message& message : messages) message.blob = holding++->blob;
  return target.change.commit([&](MailboxEdit& edit) { return place(edit, messages); }, effect);
}

// Side by side, as far as the copies of the pieces that this takes stay small.
void Upload::for_each_target(const std::function<Result<void>(Target&)>& step) {
  const std::size_t width = std::max<std::size_t>(max_bytes_in_flight / (waiting_bytes_ + 1), 1);
  std::size_t next = 0;
  in_parallel(std::min(width, targets_.size()), [&](std::size_t) {
    while (next < targets_.size()) {
      Target& target = targets_[next++];
      if (!target.result) continue;
      if (const Result<void> done = step(target); !done) target.result = std::unexpected(done.error());
    }
  });
}

Result<void> Upload::store_pieces(Target& target) {
  for (const MailboxId& other : std::exchange(others_, {})) {
    target.change.intent().also_into[other] =
        TRY(Mailbox(context_, {target.account, other}).recall_header()).uid_next;
  }
  const std::vector<Holding>& holdings = target.change.intent().holdings;
  for (const Piece& piece : pieces_)
    target.change.intent().holdings[piece.message].blob.size += piece.bytes.size();
  TRY(target.change.announce(admission_, leeway_, premise_));
  return for_each_index(pieces_.size(), max_writes_in_flight, [&](std::size_t index) -> Result<void> {
    const Piece& piece = pieces_[index];
    const Blob& blob = holdings[piece.message].blob;
    if (piece.bytes.empty()) return {};
    std::optional<BlobLabel> label;
    if (!piece.summary.empty())
      label = {blob, target.change.intent().mailbox, messages_[piece.message].received};
    std::string own;
    if (const std::uint64_t offset = blob.size - piece.bytes.size(); offset < target.head.size()) {
      own = target.head.substr(offset, piece.bytes.size());
      own.append(piece.bytes, own.size());
    }
    return write_chunk(context_.store(), target.account, blob, blob.chunk_count() - 1,
                       own.empty() ? piece.bytes : own, piece.summary, label);
  });
}

}  // namespace restante::mail
