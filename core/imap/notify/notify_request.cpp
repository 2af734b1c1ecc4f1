#include "core/imap/notify/notify_request.h"

#include "core/imap/commands/listing.h"

namespace restante::imap {
namespace {

using Events = NotifyRequest::Events;
using Filter = NotifyRequest::Filter;

constexpr std::size_t max_filters = 64;
constexpr Events message_events = NotifyRequest::arrivals | NotifyRequest::expunges | NotifyRequest::flags;

Result<Events> read_events(wire::ImapReader& input, std::optional<FetchItems>& of_arrivals) {
  constexpr std::array names = {"MESSAGENEW",          "MESSAGEEXPUNGE",     "FLAGCHANGE",
                                "MAILBOXNAME",         "SUBSCRIPTIONCHANGE", "MAILBOXMETADATACHANGE",
                                "SERVERMETADATACHANGE"};
  TRY(input.expect(' '));
  Events events = 0;
  if (input.take_word("NONE")) return events;
  TRY(input.list([&]() -> Result<void> {
    const auto* const name = std::ranges::find(names, to_upper(TRY(input.atom())));
    if (name == names.end()) return refuse(Refusal::unknown_event, "Unknown event");
    events |= 1U << (name - names.begin());
    if (name == names.begin() && input.looks_at(" (") && input.take(' '))
      of_arrivals = TRY(read_fetch_items(input));
    return {};
  }));
  // RFC 5465 wants a BAD unless both are named. Dovecot does not insist, so clients may not know.
  return (events & message_events) != 0 ? events | NotifyRequest::arrivals | NotifyRequest::expunges : events;
}

Result<void> read_filter(Session& session, const std::string& kind, Filter& filter) {
  wire::ImapReader& input = session.input;
  if (kind == "SUBSCRIBED") {
    filter.kind = Filter::Kind::subscribed;
  } else if (kind == "SUBTREE" || kind == "MAILBOXES") {
    filter.kind = kind == "SUBTREE" ? Filter::Kind::subtree : Filter::Kind::mailboxes;
    TRY(input.expect(' '));
    TRY(input.one_or_list([&]() -> Result<void> {
      if (const Result<std::string> name = session.naming().name_of(TRY(input.astring())))
        filter.names.insert(*name);
      return {};
    }));
  } else if (kind != "PERSONAL" && kind != "INBOXES") {  // Mail can be delivered to any.
    return fail(Errc::invalid, "Unknown mailbox specifier");
  }
  std::optional<FetchItems> of_arrivals;
  filter.events = TRY(read_events(input, of_arrivals));
  if (of_arrivals) return fail(Errc::invalid, "Fetch items are for the selected mailbox");
  return {};
}

bool covers(const Filter& filter, const std::string& name, bool is_subscribed) {
  if (filter.kind == Filter::Kind::personal) return access::is_personal(name);
  if (filter.kind == Filter::Kind::subscribed) return is_subscribed;
  for (std::string_view above = name; !above.empty();
       above = filter.kind == Filter::Kind::subtree ? access::parent_of(above) : "") {
    if (filter.names.contains(std::string(above))) return true;
  }
  return false;
}

}  // namespace

Result<NotifyRequest> NotifyRequest::read(Session& session) {
  wire::ImapReader& input = session.input;
  NotifyRequest request{.begins_with_status = input.take_text("STATUS ")};
  bool has_selected = false;
  TRY(input.several([&]() -> Result<void> {
    TRY(input.expect('('));
    const std::string kind = TRY(input.name());
    if (kind == "SELECTED" || kind == "SELECTED-DELAYED") {
      request.delays_expunges = kind != "SELECTED";
      request.of_selected = TRY(read_events(input, request.of_arrivals));
      if (std::exchange(has_selected, true) || (request.of_selected & ~message_events) != 0) {
        return fail(Errc::invalid, "The selected mailbox is named once, and only for message events");
      }
    } else {
      if (request.filters.size() == max_filters)
        return refuse(Refusal::too_many_watches, "Too many specifiers");
      TRY(read_filter(session, kind, request.filters.emplace_back()));
    }
    return input.expect(')');
  }));
  TRY(input.end_command());
  if (request.of_arrivals) request.of_arrivals->simple.insert(FetchItems::Item::uid);
  if (request.of_arrivals) request.of_arrivals->marks_seen = false;
  return request;
}

Events NotifyRequest::events_for(const std::string& name, bool is_subscribed) const {
  Events events = 0;
  for (const Filter& filter : filters) events |= covers(filter, name, is_subscribed) ? filter.events : 0;
  return events;
}

bool NotifyRequest::wants_anywhere(Events events) const {
  return std::ranges::any_of(filters, [&](const Filter& filter) { return (filter.events & events) != 0; });
}

}  // namespace restante::imap
