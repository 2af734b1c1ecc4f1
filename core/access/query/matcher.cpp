#include "core/access/query/matcher.h"

#include "core/mime/date.h"

namespace restante::access {

wire::DateTime sent_date(const mail::Message& message, const mime::Summary& summary) {
  return mime::parse_date(summary.root.value(mime::Field::date)).value_or(message.received);
}

// `all` is decided by an operand that is false, the other two by one that is true.
Matcher::Answer Matcher::operator()(const Filter::Group& group) const {
  const bool decisive = group.kind != Filter::Group::Kind::all;
  const bool once_decided = group.kind == Filter::Group::Kind::any;
  Answer result = !once_decided;
  for (const Filter& operand : group.operands) {
    const Answer answer = (*this)(operand);
    if (answer == decisive) return once_decided;
    if (!answer) result.reset();
  }
  return result;
}

Matcher::Answer Matcher::operator()(const Filter::Received& it) const {
  return message.received.utc >= it.first && message.received.utc <= it.last;
}

Matcher::Answer Matcher::operator()(const Filter::Dated& it) const {
  using Date = Filter::Dated::Date;
  if (it.date == Date::sent && summary == nullptr) return std::nullopt;
  const wire::DateTime stored = it.date == Date::saved ? wire::DateTime{message.saved} : message.received;
  const auto day = (it.date == Date::sent ? sent_date(message, *summary) : stored).local_day();
  return day >= it.first && day <= it.last;
}

Matcher::Answer Matcher::operator()(const Filter::Text& text) const {
  if (const Answer known = texts.verdict_on(text).on(message.uid)) return known;
  const bool was_sought = texts.is_in_summary(text) ? summary != nullptr : was_scanned;
  return was_sought ? Answer(texts.has_found(text)) : std::nullopt;
}

std::optional<search::Verdict> verdict_on(const Filter& filter, const TextConditions& texts) {
  if (const auto* text = std::get_if<Filter::Text>(&filter.condition)) return texts.verdict_on(*text);
  const auto* group = std::get_if<Filter::Group>(&filter.condition);
  if (group == nullptr) return std::nullopt;

  std::optional<search::Verdict> joined;
  const auto join = [&](const search::Verdict& next) {
    if (!joined) joined = next;
    joined = group->kind == Filter::Group::Kind::all ? *joined & next : *joined | next;
  };
  bool some_have_none = false;
  for (const Filter& operand : group->operands) {
    const std::optional<search::Verdict> own = verdict_on(operand, texts);
    own ? join(*own) : void(some_have_none = true);
  }
  if (!joined) return std::nullopt;
  if (some_have_none) join({});
  return group->kind == Filter::Group::Kind::none ? !*joined : *joined;
}

}  // namespace restante::access
