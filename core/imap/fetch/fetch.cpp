#include "core/imap/fetch/fetch.h"

#include <fmt/format.h>

#include "core/imap/commands/commands.h"
#include "core/imap/fetch/descriptions.h"
#include "core/mime/summary.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using Item = FetchItems::Item;

constexpr std::size_t max_held_bytes = 4UZ << 20;  // Of the header fields that one response selects.
constexpr std::uint64_t long_content_bytes = 1UZ << 20;

class Fetch {
 public:
  Fetch(Session& session, const FetchItems& items)
      : session_(session), selection_(*session.selection), items_(items), descriptions_(session, items) {}

  // Summaries and payload are read while the batch before it is sent.
  Result<void> add(access::Batch& batch) {
    const access::Principal& principal = session_.principal();
    const std::uint64_t bytes = (items_.contents.empty() ? 0 : access::OpenMailbox::bytes_of_blobs(batch)) +
                                (descriptions_.are_wanted() || items_.contents_need_summary()
                                     ? access::OpenMailbox::bytes_of_summaries(batch)
                                     : 0);
    std::optional<access::Reservation> memory =
        access::Reservation::try_take(principal.memory, principal.id(), bytes);
    if (!memory) {
      TRY(finish());  // Or it might wait for itself.
      memory = TRY(principal.reserve(bytes));
    }
    if (items_.contents.empty() && !descriptions_.are_wanted()) return send(batch, open_outlines(batch), {});
    Blobs blobs;
    std::optional<Outlines> outlines;
    TRY(with_tasks([&](TaskGroup& tasks) {
      tasks.spawn([&] {
        if (!items_.contents.empty()) blobs = selection_.opened().open_blobs(batch);
        outlines = open_outlines(batch);
      });
      Result<void> sent = finish();
      if (sent) tasks.join();
      return sent;
    }));
    waiting_memory_ = *std::move(memory);
    waiting_ = std::exchange(batch, {});
    waiting_outlines_ = std::move(outlines);
    waiting_blobs_ = std::move(blobs);
    return {};
  }

  Result<void> finish() {
    const access::Reservation memory = std::move(waiting_memory_);
    const access::Batch batch = std::exchange(waiting_, {});
    std::optional<Outlines> outlines = std::exchange(waiting_outlines_, std::nullopt);
    return outlines ? send(batch, *std::move(outlines), std::exchange(waiting_blobs_, {})) : Result<void>();
  }

  // A message that cannot be read fails the command, but does not keep the others from the client.
  const Result<void>& unread() const { return unread_; }
  bool some_are_gone() const { return some_are_gone_; }

 private:
  using Blobs = std::vector<Result<mail::BlobReader>>;

  struct Opened {
    SectionReader reader;
    SectionReader::Extent extent;
  };

  struct Outline {
    coord::SharedBytes description;
    mime::Summary summary;  // Only if a section needs it, or there is no description.
  };

  struct Outlines {
    std::vector<coord::SharedBytes> recalled;
    mail::SummaryReader summaries;  // Of those that need one.
    std::size_t next_summary = 0;
  };

  // A client decides how long a FETCH lasts, so what was true at its start is checked as it goes.
  Result<void> check_may_go_on() {
    if (is_cancelled()) return fail(Errc::cancelled);
    session_.end_unless(session_.login->check_if_due());
    if (!session_.farewell.empty()) return fail(Errc::cancelled);
    return selection_.opened().confirm_access();
  }

  // Within a response, which cannot be taken back.
  Result<void> or_break_off(Result<void> sent) {
    if (!sent) session_.connection.break_off(sent.error());
    return sent;
  }

  Result<void> send(const access::Batch& batch, Outlines outlines, Blobs blobs) {
    const bool marks_seen = items_.marks_seen && selection_.mailbox().allows(access::Action::mark_seen);
    const mail::Messages marked = marks_seen ? mark_seen(batch, blobs) : mail::Messages();

    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (outlines.next_summary % 16 == 15 || (!blobs.empty() && i % 16 == 0))
        yield();  // For others, and the reading ahead.
      TRY(check_may_go_on());
      const Result<Outline> outline = take_outline(outlines, i, batch[i].blob);
      Result<std::vector<Opened>> contents;
      if (!outline) {
        contents = std::unexpected(outline.error());
      } else if (!blobs.empty()) {
        contents = open_contents(blobs[i], outline->summary.root);
      }
      if (contents) {
        const bool is_marked = marked.contains(batch[i].uid);
        TRY(send_response(is_marked ? marked.at(batch[i].uid) : batch[i], is_marked, *outline, *contents));
      } else if (TRY(selection_.opened().is_expunged(batch[i], contents.error()))) {
        some_are_gone_ = true;
      } else {
        unread_ = std::unexpected(contents.error());
      }
    }
    return {};
  }

  bool needs_summary(const coord::SharedBytes& description) const {
    return !description || items_.contents_need_summary();
  }

  Outlines open_outlines(const access::Batch& batch) {
    std::vector<coord::SharedBytes> recalled;
    access::Batch to_read;
    for (const mail::Message& message : batch) {
      if (needs_summary(recalled.emplace_back(descriptions_.recall(message.blob))))
        to_read.push_back(message);
    }
    return {std::move(recalled), selection_.opened().open_summaries(to_read)};
  }

  // For each message of the batch in turn.
  Result<Outline> take_outline(Outlines& outlines, std::size_t place, const mail::Blob& blob) {
    Outline outline{std::move(outlines.recalled[place])};
    if (!needs_summary(outline.description)) return outline;
    const std::size_t next = outlines.next_summary++;
    outline.summary = TRY(items_.simple.contains(Item::preview) ? outlines.summaries.read_with_preview(next)
                                                                : outlines.summaries.read(next));
    if (!outline.description) outline.description = descriptions_.write(blob, outline.summary);
    return outline;
  }

  // Returns those that it has marked. Mail stays readable where nothing can be written, as on a full disk.
  mail::Messages mark_seen(const access::Batch& batch, const Blobs& blobs) {
    mail::FlagRequest request;
    request.edit.flags.add(mail::Flag::seen);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (blobs[i] && !batch[i].flags.has(mail::Flag::seen)) request.uids.append(batch[i].uid);
    }
    if (request.uids.empty()) return {};
    Result<mail::FlagChange> change = selection_.change_flags({request});
    return change ? std::move(change->answers.front().messages) : mail::Messages();
  }

  // Before the response begins, since a failure in the middle of one ends the connection.
  Result<std::vector<Opened>> open_contents(Result<mail::BlobReader>& blob, const mime::Part& root) {
    if (!blob) return std::unexpected(blob.error());
    std::vector<Opened> opened;
    std::size_t held = 0;
    for (const FetchItems::Content& content : items_.contents) {
      SectionReader reader = TRY(SectionReader::open(*blob, &root, content.section));
      held += reader.held_bytes();
      if (held > max_held_bytes) return fail(Errc::too_large, "Too many header fields for one response");
      if (opened.size() % 4 == 3) yield();
      const SectionReader::Extent extent = TRY(reader.measure());
      opened.push_back({std::move(reader), extent});
    }
    return opened;
  }

  std::string text_of(Item item, const mail::Message& message) {
    switch (item) {
      case Item::uid:
        return fmt::format("UID {}", message.uid);
      case Item::flags:
        return selection_.flags_item(message);
      case Item::modseq:
        return selection_.modseq_item(message);
      case Item::date:
        return fmt::format(R"(INTERNALDATE "{}")", wire::imap_date_time(message.received));
      case Item::size:
        return fmt::format("RFC822.SIZE {}", message.blob.size);
      case Item::saved:
        return fmt::format(R"(SAVEDATE "{}")", wire::imap_date_time({message.saved}));
      case Item::email_id:
        return "EMAILID (M" + message.lasting_id().hex() + ")";
      default:
        return "THREADID NIL";
    }
  }

  Result<void> send_response(const mail::Message& message, bool flags_are_news, const Outline& outline,
                             std::vector<Opened>& contents) {
    TRY(selection_.introduce_keywords(message.flags.keywords));
    std::set<Item> with_news;
    if (flags_are_news) (with_news = items_.simple).insert(Item::flags);
    if (flags_are_news && session_.enabled.condstore) with_news.insert({Item::uid, Item::modseq});
    std::string text = fmt::format("* {} FETCH (", selection_.numbering().number_of(message.uid));
    const char* space = "";
    for (const Item item : flags_are_news ? with_news : items_.simple) {
      if (item < Item::envelope) text.append(std::exchange(space, " ")).append(text_of(item, message));
    }
    if (!outline.description || !outline.description->empty()) text.append(std::exchange(space, " "));
    if (outline.description) text.append(*outline.description);
    TRY(session_.connection.send(text));
    if (!outline.description) {
      TRY(or_break_off(descriptions_.stream(outline.summary, [this](std::string_view piece) -> Result<void> {
        yield();
        TRY(check_may_go_on());
        return session_.connection.send(piece);
      })));
    }
    for (std::size_t i = 0; i < contents.size(); ++i) {
      TRY(session_.connection.send(std::exchange(space, " ")));
      TRY(or_break_off(send_content(items_.contents[i], contents[i])));
    }
    return session_.connection.send(")\r\n");
  }

  Result<void> send_content(const FetchItems::Content& content, Opened& opened) {
    wire::Connection& connection = session_.connection;
    const auto [size, has_nul] = opened.extent;
    if (content.only_size) return connection.send(fmt::format("{} {}", content.label, size));
    TRY(connection.send(fmt::format("{} {}{{{}}}\r\n", content.label, has_nul ? "~" : "", size)));
    // A small message is finished, so that the connection can go on.
    const bool is_long = size > long_content_bytes;
    return opened.reader.read([&](std::string_view bytes) -> Result<void> {
      if (is_long) TRY(check_may_go_on());
      return opened.extent.has_nul || !bytes.contains('\0') ? connection.send(bytes)
                                                            : connection.send(wire::without_nul(bytes));
    });
  }

  Session& session_;
  Selection& selection_;
  const FetchItems& items_;
  Descriptions descriptions_;
  access::Batch waiting_;
  std::optional<Outlines> waiting_outlines_;
  Blobs waiting_blobs_;
  access::Reservation waiting_memory_;
  Result<void> unread_;
  bool some_are_gone_ = false;
};

struct Modifiers {
  std::optional<mail::ModSeq> changed_since;
  bool vanished = false;
  std::optional<PartialRange> partial;
};

Result<Modifiers> read_fetch_modifiers(Session& session) {
  Modifiers modifiers;
  TRY(read_modifiers(session.input, [&](const std::string& name) -> Result<void> {
    if (name == "CHANGEDSINCE") {
      modifiers.changed_since = TRY(read_modseq(session.input));
    } else if (name == "VANISHED" && session.by_uid && session.enabled.qresync) {
      modifiers.vanished = true;
    } else if (name == "PARTIAL" && session.by_uid && session.input.take(' ')) {
      modifiers.partial = TRY(PartialRange::read(session.input));
    } else {
      return fail(Errc::invalid,
                  "Expected CHANGEDSINCE; or with UID, PARTIAL, or VANISHED after enabling QRESYNC");
    }
    return {};
  }));
  if (modifiers.vanished && !modifiers.changed_since)
    return fail(Errc::invalid, "VANISHED needs CHANGEDSINCE");
  return modifiers;
}

Result<mail::UidSet> cut(const mail::UidSet& uids, const PartialRange& range) {
  const auto [begin, end] = range.within(uids.size());
  if (begin == end) return mail::UidSet();
  return Numbering(uids).select(*wire::SequenceSet::parse(fmt::format("{}:{}", begin + 1, end)), false);
}

}  // namespace

Reply send_messages(Session& session, const mail::UidSet& uids, const FetchItems& items,
                    mail::ModSeq changed_since) {
  Fetch fetching(session, items);
  std::uint64_t found = 0;
  const Result<void> listed = session.selection->opened().for_each_batch(uids, [&](access::Batch& batch) {
    found += batch.size();
    std::erase_if(batch, [&](const mail::Message& it) { return it.modseq <= changed_since; });
    return fetching.add(batch);
  });
  if (!failed_with(listed, Errc::cancelled)) TRY(fetching.finish());
  TRY(listed);
  TRY(fetching.unread());
  return found < uids.size() || fetching.some_are_gone() ? "OK [EXPUNGEISSUED] Some messages are gone"
                                                         : "OK Done";
}

Reply fetch(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  const MessageSet set = TRY(read_message_set(input));
  TRY(input.expect(' '));
  FetchItems items = TRY(read_fetch_items(input));
  const Modifiers modifiers = TRY(read_fetch_modifiers(session));
  TRY(input.end_command());
  if (session.by_uid) items.simple.insert(Item::uid);
  if (modifiers.changed_since || (session.enabled.condstore && items.simple.contains(Item::flags)))
    items.simple.insert(Item::modseq);
  if (items.simple.contains(Item::modseq)) TRY(session.enable_condstore());

  Selection& selection = *session.selection;
  if (modifiers.vanished && set) {
    // Before any FETCH response, an unsolicited one too (RFC 7162, 3.2.6).
    TRY(selection.catch_up({.expunges = true, .flags = false}));
    TRY(selection.send_vanished_since(*modifiers.changed_since, *set));
  }
  if (session.by_uid) TRY(selection.catch_up(Selection::all_news));
  mail::UidSet uids =
      TRY(session.by_uid ? selection.select(set, true) : selection.catch_up_and_select(set, false));
  if (modifiers.partial) uids = TRY(cut(uids, *modifiers.partial));
  if (modifiers.changed_since) uids = uids & selection.opened().maybe_changed_since(*modifiers.changed_since);
  return send_messages(session, uids, items, modifiers.changed_since.value_or(0));
}

}  // namespace restante::imap
