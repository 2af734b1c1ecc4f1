#include "core/imap/search_query.h"

#include "core/imap/syntax.h"
#include "core/mime/header.h"
#include "io/text.h"

namespace restante::imap {
namespace {

using Answer = std::optional<bool>;
using Key = std::function<Answer(const NumberedMessage&)>;

constexpr std::size_t max_keys = 1000;
constexpr std::size_t max_depth = 100;

Key negation_of(Key key) {
  return [key = std::move(key)](const NumberedMessage& it) {
    const Answer answer = key(it);
    return answer ? Answer(!*answer) : answer;
  };
}

// AND is decided by a key that is false, OR by one that is true.
Key decided_by(bool decisive, std::vector<Key> keys) {
  return [decisive, keys = std::move(keys)](const NumberedMessage& it) {
    Answer result = !decisive;
    for (const Key& key : keys) {
      const Answer answer = key(it);
      if (answer == decisive) return answer;
      if (!answer) result.reset();
    }
    return result;
  };
}

Key key_without_argument(std::string_view name) {
  // No message is ever \Recent.
  if (name == "ALL" || name == "OLD") return [](const NumberedMessage&) { return true; };
  if (name == "NEW" || name == "RECENT") return [](const NumberedMessage&) { return false; };
  const bool wanted = !name.starts_with("UN");
  for (const auto& known : system_flags) {
    if (!equals_ignoring_case(name.substr(wanted ? 0 : 2), known.first)) continue;
    return [wanted, flag = known.second](const NumberedMessage& it) {
      return it.message.flags.has(flag) == wanted;
    };
  }
  return nullptr;
}

}  // namespace

Result<void> SearchQuery::read(wire::ImapReader& input) {
  root_ = TRY(read_all_of(input, 0));
  return {};
}

Result<Key> SearchQuery::read_all_of(wire::ImapReader& input, std::size_t depth) {
  std::vector<Key> keys;
  TRY(input.several([&]() -> Result<void> {
    keys.push_back(TRY(read_key(input, depth)));
    return {};
  }));
  return decided_by(false, std::move(keys));
}

Result<Key> SearchQuery::read_key(wire::ImapReader& input, std::size_t depth) {
  if (++keys_ > max_keys || depth > max_depth) return fail(Errc::invalid, "The search is too complex");
  if (input.take('(')) {
    Key all = TRY(read_all_of(input, depth + 1));
    TRY(input.expect(')'));
    return all;
  }
  if (is_digit(input.peek()) || input.peek() == '*') return read_set(input, false);
  const std::string name = TRY(input.name());
  if (Key key = key_without_argument(name)) return key;
  TRY(input.expect(' '));
  return read_key_with_argument(input, name, depth);
}

Result<Key> SearchQuery::read_key_with_argument(wire::ImapReader& input, const std::string& name,
                                                std::size_t depth) {
  if (name == "UID") return read_set(input, true);
  if (name == "NOT") return negation_of(TRY(read_key(input, depth + 1)));
  if (name == "OR") {
    Key first = TRY(read_key(input, depth + 1));
    TRY(input.expect(' '));
    Key second = TRY(read_key(input, depth + 1));
    return decided_by(true, {std::move(first), std::move(second)});
  }
  if (name == "BODY" || name == "TEXT") {
    const std::string sought = TRY(input.astring());
    const Text& text = texts_.emplace_back(Text{mime::SubstringFinder(sought), name == "TEXT"});
    return [this, &text](const NumberedMessage&) {
      return texts_were_sought_ ? Answer(text.finder.found()) : Answer();
    };
  }
  if (name == "KEYWORD" || name == "UNKEYWORD") {
    const std::string keyword = TRY(input.atom());
    return [keyword, wanted = name == "KEYWORD"](const NumberedMessage& it) {
      return it.message.flags.has(keyword) == wanted;
    };
  }
  if (name == "LARGER" || name == "SMALLER") {
    const std::uint64_t size = TRY(input.number());
    return [size, larger = name == "LARGER"](const NumberedMessage& it) {
      return larger ? it.message.blob.size > size : it.message.blob.size < size;
    };
  }
  return fail(Errc::invalid, "Unsupported search key");
}

Result<Key> SearchQuery::read_set(wire::ImapReader& input, bool by_uid) {
  wire::SequenceSet parsed = TRY(input.sequence_set());
  const Set& set = sets_.emplace_back(Set{std::move(parsed), by_uid});
  return
      [&set](const NumberedMessage& it) { return set.set.contains(set.by_uid ? it.message.uid : it.number); };
}

void SearchQuery::resolve_stars(const Numbering& numbering) {
  for (Set& set : sets_) numbering.resolve(set.set, set.by_uid);
}

std::optional<bool> SearchQuery::matches_unread(const NumberedMessage& numbered) {
  texts_were_sought_ = false;
  return root_(numbered);
}

Result<bool> SearchQuery::matches(const NumberedMessage& numbered, mail::BlobReader& blob) {
  for (Text& text : texts_) text.finder.restart();
  mime::HeaderEnd header;
  TRY(blob.read({0, blob.size()}, [&](std::string_view bytes) {
    const std::uint64_t header_before = header.header_bytes();
    header.feed(bytes);
    const std::string_view body = bytes.substr(header.header_bytes() - header_before);
    for (Text& text : texts_) {
      text.finder.feed(text.includes_header ? bytes : body);
      if (texts_.size() > 1) yield();
    }
    return !std::ranges::all_of(texts_, [](const Text& text) { return text.finder.found(); });
  }));
  texts_were_sought_ = true;
  return root_(numbered) == true;
}

}  // namespace restante::imap
