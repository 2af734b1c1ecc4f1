#include "core/undo/trace.h"

#include <algorithm>
#include <deque>
#include <map>

#include "core/mail/history/history.h"
#include "core/mail/removed/handover.h"
#include "core/mail/removed/recovery_area.h"
#include "core/mime/summary.h"
#include "core/mime/words.h"
#include "core/undo/census.h"
#include "core/undo/message_filter.h"
#include "io/text.h"

namespace restante::undo {
namespace {

mail::HistoryEvent event_of(const mail::RemovedMail& removed) {
  using enum mail::HistoryEvent::Kind;
  const auto if_no_move = removed.keeping.cause == mail::Keeping::Cause::deletion ? deletion : expunge;
  const auto if_stored = removed.keeping.is_move() ? move : if_no_move;
  return {removed.keeping.cause == mail::Keeping::Cause::discard ? discard : if_stored,
          removed.keeping.actor,
          {{"mailbox", removed.name}},
          removed.time};
}

class Tracing : Pinned {
 public:
  Tracing(mail::Account& account, std::string_view query)
      : account_(account), query_(mail::bare_message_id(query)) {}

  Result<Trace> run() {
    TRY(finish_removals(account_));
    TRY(visit_history(account_, std::bind_front(&Tracing::begin_story, this)));
    if (stories_.empty() && query_.contains('@')) TRY(search_mail());
    for (Story& story : stories_) {
      if (story.id) by_id_.emplace(*story.id, &story);
    }
    if (!by_id_.empty()) TRY(follow());
    for (Story& story : stories_) std::ranges::stable_sort(story.events, {}, &mail::HistoryEvent::time);
    return Trace{{stories_.begin(), stories_.end()}, has_more_};
  }

 private:
  void add(Story story) {
    stories_.push_back(std::move(story));
    has_more_ = stories_.size() > Trace::most_stories;
    if (has_more_) stories_.pop_front();
  }

  void begin_story(const mail::HistoryEvent& event) {
    using enum mail::HistoryEvent::Kind;
    if (event.kind != delivery && event.kind != discard && event.kind != reject) return;
    if (event.detail("message_id") != query_ && event.detail("queue_id") != query_ &&
        event.actor.session != query_ && !equals_ignoring_case(event.detail("sender"), query_))
      return;
    Story story{.message_id = event.detail("message_id"), .sender = event.detail("sender")};
    event.messages.empty() ? story.events.push_back(event) : void(story.id = event.messages.front());
    add(std::move(story));
  }

  Result<void> search_mail() {
    const MessageFilter filter{.message_id = query_};
    const auto search = [&](const std::vector<mail::Message>& messages) -> Result<void> {
      const std::vector<MessageFilter::Verdict> verdicts = TRY(filter.judge(account_, messages));
      for (std::size_t i = 0; i < messages.size(); ++i) {
        const mail::BlobId id = messages[i].lasting_id();
        if (verdicts[i] == MessageFilter::Verdict::yes && std::ranges::count(stories_, id, &Story::id) == 0)
          add({.id = id, .message_id = query_});
      }
      return {};
    };
    TRY(Census(account_, [&](const mail::MailboxEntry&, const mail::Messages& batch) {
          return search(in_order(batch));
        }).catch_up());
    return without_value(visit_removed(
        account_, [&](std::uint64_t, const mail::RemovedMail& it) { return search(it.messages); }));
  }

  Result<void> follow() {
    TRY(visit_history(account_, [this](const mail::HistoryEvent& event) {
      for (const mail::BlobId& id : event.messages) {
        if (by_id_.contains(id)) by_id_.at(id)->events.push_back(event);
      }
    }));
    TRY(Census(account_,
               [this](const mail::MailboxEntry& entry, const mail::Messages& messages) -> Result<void> {
                 for (const auto& [uid, message] : messages) {
                   if (Story* story = TRY(story_of(message)))
                     story->places.push_back({entry.name, uid, message.flags});
                 }
                 return {};
               })
            .catch_up());
    return without_value(
        visit_removed(account_, [this](std::uint64_t, const mail::RemovedMail& removed) -> Result<void> {
          for (const mail::Message& message : removed.messages) {
            if (Story* story = TRY(story_of(message))) note_removal(*story, removed);
          }
          return {};
        }));
  }

  // The history names no single messages of a large change, but the recovery area does.
  static void note_removal(Story& story, const mail::RemovedMail& removed) {
    if (story.places.empty()) story.removed = std::max(story.removed.value_or(removed.time), removed.time);
    const mail::HistoryEvent event = event_of(removed);
    const auto is_same = [&](const mail::HistoryEvent& it) {
      return it.kind == event.kind && it.actor == event.actor && abs(it.time - event.time) < 1min;
    };
    if (std::ranges::none_of(story.events, is_same)) story.events.push_back(event);
  }

  Result<Story*> story_of(const mail::Message& message) {
    if (!by_id_.contains(message.lasting_id())) return nullptr;
    Story* story = by_id_.at(message.lasting_id());
    if (story->subject) return story;
    const auto summary =
        mail::SummaryReader(account_.context().store(), account_.id(), {message.blob}).read(0);
    TRY(tolerate(Errc::corrupt, summary));
    if (summary) story->subject = mime::decode_words(summary->root.value(mime::Field::subject));
    return story;
  }

  mail::Account& account_;
  std::string query_;
  std::deque<Story> stories_;
  std::map<mail::BlobId, Story*> by_id_;
  bool has_more_ = false;
};

}  // namespace

Result<Trace> trace(mail::Account& account, std::string_view query) {
  if (mail::bare_message_id(query).empty())
    return fail(Errc::invalid, "a trace needs a Message-ID, a queue id or a sender");
  return Tracing(account, query).run();
}

}  // namespace restante::undo
