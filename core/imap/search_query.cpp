#include "core/imap/search_query.h"

#include <ranges>

#include "core/mime/words.h"

namespace restante::imap {
namespace {

using Answer = SearchQuery::Answer;
using Candidate = SearchQuery::Candidate;
using Key = SearchQuery::Key;

constexpr std::size_t max_keys = 20'000;
constexpr std::size_t max_texts = 1000;
constexpr std::size_t max_depth = 100;

Key of_message(std::function<bool(const mail::Message&)> test) {
  return [test = std::move(test)](const Candidate& it) { return test(it.numbered->message); };
}

Key negation_of(Key key) {
  Key negation([test = std::move(key.test)](const Candidate& it) {
    const Answer answer = test(it);
    return answer ? Answer(!*answer) : answer;
  });
  if (key.verdict) negation.verdict = [verdict = std::move(key.verdict)] { return !verdict(); };
  return negation;
}

// AND is decided by a key that is false, OR by one that is true.
Key decided_by(bool decisive, std::vector<Key> given) {
  const auto keys = std::make_shared<const std::vector<Key>>(std::move(given));
  Key joined([decisive, keys](const Candidate& it) {
    Answer result = !decisive;
    for (const Key& key : *keys) {
      const Answer answer = key.test(it);
      if (answer == decisive) return answer;
      if (!answer) result.reset();
    }
    return result;
  });
  const auto has_verdict = [](const Key& key) { return key.verdict != nullptr; };
  if (std::ranges::none_of(*keys, has_verdict)) return joined;
  joined.verdict = [=] {
    std::optional<search::Verdict> all;
    if (!std::ranges::all_of(*keys, has_verdict)) all.emplace();
    for (const Key& key : *keys | std::views::filter(has_verdict)) {
      const search::Verdict own = key.verdict();
      if (!all) all = own;
      all = decisive ? *all | own : *all & own;
    }
    return all.value();
  };
  return joined;
}

}  // namespace

wire::DateTime sent_date(const mail::Message& message, const mime::Summary& summary) {
  return mime::parse_date(summary.root.value(mime::Field::date)).value_or(message.received);
}

Result<void> SearchQuery::read_charset() {
  charset_ = TRY(input_.astring());
  if (!mime::CharsetDecoder::knows(charset_)) return refuse("[BADCHARSET (UTF-8 US-ASCII)] Unknown charset");
  return input_.expect(' ');
}

Result<void> SearchQuery::read_keys() {
  root_ = TRY(read_all_of(0));
  return input_.end_command();
}

Result<Key> SearchQuery::read_all_of(std::size_t depth) {
  std::vector<Key> keys;
  TRY(input_.several([&]() -> Result<void> {
    if (!keys.empty() && input_.end_command()) return {};
    keys.push_back(TRY(read_key(depth)));
    return {};
  }));
  return decided_by(false, std::move(keys));
}

// Clients chain thousands of ORs, so those do not count as nesting.
Result<Key> SearchQuery::read_any_of(std::size_t depth) {
  std::vector<Key> keys;
  for (std::size_t missing = 2; missing > 0;) {
    TRY(input_.expect(' '));
    const bool branches = input_.take_word("OR");
    if (!branches) keys.push_back(TRY(read_key(depth)));
    missing = branches ? missing + 1 : missing - 1;
  }
  return decided_by(true, std::move(keys));
}

Result<Key> SearchQuery::read_key(std::size_t depth) {
  if (++keys_ > max_keys || depth > max_depth || texts_.size() > max_texts)
    return fail(Errc::invalid, "The search is too complex");
  if (input_.take_word("OR")) return read_any_of(depth + 1);
  if (input_.take_text("NOT ")) return negation_of(TRY(read_key(depth + 1)));
  if (input_.take_text("FUZZY ")) return read_fuzzy_key(depth + 1);
  if (!input_.take('(')) return read_leaf(depth);
  Key all = TRY(read_all_of(depth + 1));
  TRY(input_.expect(')'));
  return all;
}

// It changes the text keys within, and leaves all others exact.
Result<Key> SearchQuery::read_fuzzy_key(std::size_t depth) {
  const bool was_inside = std::exchange(in_fuzzy_key_, true);
  has_fuzzy_key_ = true;
  Result<Key> key = read_key(depth);
  in_fuzzy_key_ = was_inside;
  return key;
}

Result<Key> SearchQuery::read_leaf(std::size_t depth) {
  if (is_digit(input_.peek()) || input_.peek() == '*' || input_.peek() == '$') return read_set(false, depth);
  const std::string name = TRY(input_.name());
  if (Key key = key_without_argument(name); key.test) return key;
  TRY(input_.expect(' '));
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (name == "UID") return read_set(true, depth);
  if (is_one_of({"BODY", "TEXT", "HEADER", "SUBJECT", "FROM", "TO", "CC", "BCC"})) return read_text_key(name);
  if (is_one_of({"LARGER", "SMALLER", "OLDER", "YOUNGER", "MODSEQ"})) return read_number_key(name);
  if (is_one_of({"KEYWORD", "UNKEYWORD", "EMAILID", "THREADID"})) return read_word_key(name);
  return read_date_key(name);
}

Key SearchQuery::key_without_argument(std::string_view name) {
  if (name == "ALL" || name == "SAVEDATESUPPORTED") return [](const Candidate&) { return true; };
  if (name == "NEW")
    return decided_by(false, {key_without_argument("RECENT"), key_without_argument("UNSEEN")});
  if (name == "RECENT" || name == "OLD") {
    return of_message([this, wanted = name == "RECENT"](const auto& it) {
      return session_.selection->is_recent(it.uid) == wanted;
    });
  }
  const bool wanted = !take_prefix(name, "UN");
  for (const auto& known : system_flags) {
    if (equals_ignoring_case(name, known.first))
      return of_message(
          [wanted, flag = known.second](const auto& it) { return it.flags.has(flag) == wanted; });
  }
  return {};
}

Result<Key> SearchQuery::read_set(bool by_uid, std::size_t depth) {
  MessageSet given = TRY(read_message_set(input_));
  const Set& set = sets_.emplace_back(Set{std::move(given), by_uid, depth == 0});
  return [this, &set](const Candidate& it) {
    const mail::Uid uid = it.numbered->message.uid;
    return set.given ? set.given->contains(set.by_uid ? uid : it.numbered->number)
                     : session_.selection->saved().contains(uid);
  };
}

Result<Key> SearchQuery::read_text_key(const std::string& name) {
  using Scope = search::TextKey::Scope;
  search::TextKey key{Scope::field, name};
  if (name == "BODY" || name == "TEXT") key = {name == "BODY" ? Scope::body : Scope::everywhere};
  if (name == "HEADER") {
    key.field = TRY(input_.astring());
    TRY(input_.expect(' '));
  }
  key.text = mime::casemap(mime::CharsetDecoder(charset_).decode(TRY(input_.astring()), true));

  if (in_fuzzy_key_ && search::WordQuery::suits(key)) {
    const std::size_t place = TRY(texts_.add_words(key));
    return Key(
        [this, place](const Candidate& it) { return texts_.on_words(place).on(it.numbered->message.uid); },
        [this, place] { return texts_.on_words(place); });
  }
  const bool is_in_summary = key.summary_field().has_value();
  needs_summary_ = needs_summary_ || is_in_summary;
  const std::size_t place = texts_.add_substring(std::move(key));
  const auto test = [this, place, is_in_summary](const Candidate& it) {
    const Answer known = texts_.on_substring(place).on(it.numbered->message.uid);
    const bool was_sought = is_in_summary ? it.summary != nullptr : it.texts_were_sought;
    return known || !was_sought ? known : Answer(texts_.scan().has_found(place));
  };
  return Key(test, [this, place] { return texts_.on_substring(place); });
}

Result<Key> SearchQuery::read_date_key(std::string_view name) {
  const bool is_sent = take_prefix(name, "SENT");
  const bool is_saved = !is_sent && take_prefix(name, "SAVED");
  if (name != "BEFORE" && name != "ON" && name != "SINCE") return fail(Errc::invalid, "Unknown search key");
  const auto given = wire::parse_imap_date_time(TRY(input_.astring()) + " 00:00:00 +0000");
  if (!given) return fail(Errc::invalid, "Expected a date such as 4-Feb-2024");
  needs_summary_ = needs_summary_ || is_sent;
  return [=, day = given->local_day(), relation = name.front()](const Candidate& it) -> Answer {
    const mail::Message& message = it.numbered->message;
    if (is_sent && it.summary == nullptr) return std::nullopt;
    const wire::DateTime stored = is_saved ? wire::DateTime{message.saved} : message.received;
    const auto own = (is_sent ? sent_date(message, *it.summary) : stored).local_day();
    return relation == 'O' ? own == day : (own < day) == (relation == 'B');
  };
}

Result<Key> SearchQuery::read_number_key(const std::string& name) {
  if (name == "MODSEQ" && input_.peek() == '"') {  // Of one flag, which has none of its own here.
    TRY(input_.quoted());
    TRY(input_.expect(' '));
    TRY(input_.name());
    TRY(input_.expect(' '));
  }
  const std::uint64_t number = TRY(input_.number());
  if (name == "LARGER") return of_message([number](const auto& it) { return it.blob.size > number; });
  if (name == "SMALLER") return of_message([number](const auto& it) { return it.blob.size < number; });
  if (name == "MODSEQ") {
    asks_for_modseq_ = true;
    return of_message([number](const auto& it) { return it.modseq >= number; });
  }
  const auto limit = wire::DateTime::at(session_.context().now()).utc -
                     1s * static_cast<std::int64_t>(std::min<std::uint64_t>(number, 1ULL << 40));
  return of_message([limit, older = name == "OLDER"](const auto& it) {
    return older ? it.received.utc <= limit : it.received.utc >= limit;
  });
}

Result<Key> SearchQuery::read_word_key(const std::string& name) {
  const std::string word = TRY(input_.atom());
  if (name == "THREADID") return [](const Candidate&) { return false; };
  if (name == "EMAILID")
    return of_message([word](const auto& it) { return word == 'M' + it.lasting_id().hex(); });
  return of_message(
      [word, wanted = name == "KEYWORD"](const auto& it) { return it.flags.has(word) == wanted; });
}

Result<mail::UidSet> SearchQuery::resolve() {
  Selection& selection = *session_.selection;
  mail::UidSet possible = selection.numbering().uids();
  for (Set& set : sets_) {
    if (set.given) selection.numbering().resolve(*set.given, set.by_uid);
    if (set.is_required) possible = possible & selection.select(set.given, set.by_uid).value_or(possible);
  }
  if (!root_.verdict) return possible;
  TRY(texts_.look_up(selection.view(), possible));
  return possible & root_.verdict().possible;
}

}  // namespace restante::imap
