#include "core/imap/search/search_keys.h"

#include "core/mime/charset.h"
#include "core/mime/words.h"

namespace restante::imap {

using access::Filter;

Result<void> SearchKeys::read_charset() {
  charset_ = TRY(input_.astring());
  if (!mime::CharsetDecoder::knows(charset_)) return refuse(Refusal::unknown_charset, "Unknown charset");
  return input_.expect(' ');
}

Result<access::Found> SearchKeys::read_and_search() {
  Filter filter = TRY(read_all_of(0));
  TRY(input_.end_command());
  if (asks_for_modseq_) TRY(session_.enable_condstore());
  Selection& selection = *session_.selection;
  TRY(selection.catch_up(Selection::same_numbers));
  fill_in_sets(filter);
  return find_messages(session_.service.search, selection.opened(), selection.numbering().uids(), filter);
}

void SearchKeys::fill_in_sets(Filter& filter) const {
  if (sets_.empty()) return;
  Selection& selection = *session_.selection;
  const auto saved = std::make_shared<const mail::UidSet>(selection.saved());
  const auto recent = std::make_shared<const mail::UidSet>(selection.recent());
  auto next = sets_.begin();
  access::for_each_condition<Filter::InSet>(filter, [&](Filter::InSet& condition) {
    const Set& set = *next++;
    if (set.kind == Set::Kind::saved || set.kind == Set::Kind::recent) {
      condition.uids = set.kind == Set::Kind::saved ? saved : recent;
    } else {
      condition.uids = std::make_shared<const mail::UidSet>(
          selection.numbering().spans_of(set.given, set.kind == Set::Kind::uids));
    }
  });
}

Result<Filter> SearchKeys::read_all_of(std::size_t depth) {
  std::vector<Filter> keys;
  TRY(input_.several([&]() -> Result<void> {
    if (!keys.empty() && input_.end_command()) return {};
    keys.push_back(TRY(read_key(depth)));
    return {};
  }));
  return Filter::all_of(std::move(keys));
}

// Clients chain thousands of ORs, so those do not count as nesting.
Result<Filter> SearchKeys::read_any_of(std::size_t depth) {
  std::vector<Filter> keys;
  for (std::size_t missing = 2; missing > 0;) {
    TRY(input_.expect(' '));
    const bool branches = input_.take_word("OR");
    if (!branches) keys.push_back(TRY(read_key(depth)));
    missing = branches ? missing + 1 : missing - 1;
  }
  return Filter::any_of(std::move(keys));
}

Result<Filter> SearchKeys::read_key(std::size_t depth) {
  if (++keys_ > Filter::max_conditions || depth > Filter::max_depth || texts_ > Filter::max_texts)
    return fail(Errc::invalid, "The search is too complex");
  if (input_.take_word("OR")) return read_any_of(depth + 1);
  if (input_.take_text("NOT ")) return Filter::negation_of(TRY(read_key(depth + 1)));
  if (input_.take_text("FUZZY ")) return read_fuzzy_key(depth + 1);
  if (!input_.take('(')) return read_leaf();
  Filter all = TRY(read_all_of(depth + 1));
  TRY(input_.expect(')'));
  return all;
}

// It changes the text keys within, and leaves all others exact.
Result<Filter> SearchKeys::read_fuzzy_key(std::size_t depth) {
  const bool was_inside = std::exchange(in_fuzzy_key_, true);
  has_fuzzy_key_ = true;
  Result<Filter> key = read_key(depth);
  in_fuzzy_key_ = was_inside;
  return key;
}

Result<Filter> SearchKeys::read_leaf() {
  if (is_digit(input_.peek()) || input_.peek() == '*' || input_.peek() == '$')
    return read_set(Set::Kind::numbers);
  const std::string name = TRY(input_.name());
  if (std::optional<Filter> key = key_without_argument(name)) return *std::move(key);
  TRY(input_.expect(' '));
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  if (name == "UID") return read_set(Set::Kind::uids);
  if (is_one_of({"BODY", "TEXT", "HEADER", "SUBJECT", "FROM", "TO", "CC", "BCC"})) return read_text_key(name);
  if (is_one_of({"LARGER", "SMALLER", "OLDER", "YOUNGER", "MODSEQ"})) return read_number_key(name);
  if (is_one_of({"KEYWORD", "UNKEYWORD", "EMAILID", "THREADID"})) return read_word_key(name);
  return read_date_key(name);
}

std::optional<Filter> SearchKeys::key_without_argument(std::string_view name) {
  if (name == "ALL" || name == "SAVEDATESUPPORTED") return Filter::all_of({});
  if (name == "RECENT") return add_set({Set::Kind::recent});
  if (name == "OLD") return Filter::negation_of(add_set({Set::Kind::recent}));
  if (name == "NEW")
    return Filter::all_of(
        {add_set({Set::Kind::recent}), Filter::negation_of({Filter::HasFlag{mail::Flag::seen}})});
  const bool is_negated = take_prefix(name, "UN");
  for (const auto& [spelling, flag] : mail::system_flags) {
    if (!equals_ignoring_case(name, spelling)) continue;
    const Filter has_flag{Filter::HasFlag{flag}};
    return is_negated ? Filter::negation_of(has_flag) : has_flag;
  }
  return std::nullopt;
}

Filter SearchKeys::add_set(Set set) {
  sets_.push_back(std::move(set));
  return {Filter::InSet()};
}

Result<Filter> SearchKeys::read_set(Set::Kind kind) {
  MessageSet given = TRY(read_message_set(input_));
  return add_set(given ? Set{kind, *std::move(given)} : Set{Set::Kind::saved});
}

Result<Filter> SearchKeys::read_text_key(const std::string& name) {
  using Scope = search::TextKey::Scope;
  search::TextKey key{Scope::field, name};
  if (name == "BODY" || name == "TEXT") key = {name == "BODY" ? Scope::body : Scope::everywhere};
  if (name == "HEADER") {
    key.field = TRY(input_.astring());
    TRY(input_.expect(' '));
  }
  key.text = mime::casemap(mime::CharsetDecoder(charset_).decode(TRY(input_.astring()), true));

  ++texts_;
  return Filter{Filter::Text{std::move(key), in_fuzzy_key_}};
}

Result<Filter> SearchKeys::read_date_key(std::string_view name) {
  Filter::Dated dated;
  if (take_prefix(name, "SENT")) {
    dated.date = Filter::Dated::Date::sent;
  } else if (take_prefix(name, "SAVED")) {
    dated.date = Filter::Dated::Date::saved;
  }
  if (name != "BEFORE" && name != "ON" && name != "SINCE") return fail(Errc::invalid, "Unknown search key");
  const auto given = wire::parse_imap_date_time(TRY(input_.astring()) + " 00:00:00 +0000");
  if (!given) return fail(Errc::invalid, "Expected a date such as 4-Feb-2024");
  if (name != "BEFORE") dated.first = given->local_day();
  if (name != "SINCE") dated.last = given->local_day() - std::chrono::days(name == "BEFORE" ? 1 : 0);
  return Filter{dated};
}

Result<Filter> SearchKeys::read_number_key(const std::string& name) {
  if (name == "MODSEQ" && input_.peek() == '"') {  // Of one flag, which has none of its own here.
    TRY(input_.quoted());
    TRY(input_.expect(' '));
    TRY(input_.name());
    TRY(input_.expect(' '));
  }
  const std::uint64_t number = TRY(input_.number());
  if (name == "LARGER") return Filter{Filter::Larger{number}};
  if (name == "SMALLER") return Filter{Filter::Smaller{number}};
  if (name == "MODSEQ") {
    asks_for_modseq_ = true;
    return Filter{Filter::ModSeqAtLeast{number}};
  }
  Filter::Received received;
  (name == "OLDER" ? received.last : received.first) =
      wire::DateTime::at(session_.context().now()).utc -
      1s * static_cast<std::int64_t>(std::min<std::uint64_t>(number, 1ULL << 40));
  return Filter{received};
}

Result<Filter> SearchKeys::read_word_key(const std::string& name) {
  const std::string word = TRY(input_.atom());
  if (name == "KEYWORD") return Filter{Filter::HasKeyword{word}};
  if (name == "UNKEYWORD") return Filter::negation_of({Filter::HasKeyword{word}});
  const std::optional<mail::BlobId> id = mail::BlobId::from_hex(word.substr(1));
  // No message has a THREADID.
  return name == "EMAILID" && id && word == 'M' + id->hex() ? Filter{Filter::HasLastingId{*id}}
                                                            : Filter::any_of({});
}

}  // namespace restante::imap
