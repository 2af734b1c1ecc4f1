#include "core/mime/addresses.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/mime/tokens.h"
#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::string_view specials = "<>@,:;\"";

struct Token {
  char special = 0;  // None for a word.
  std::string text;
  std::string comment;  // That follows it.
};
using Tokens = std::span<const Token>;

Token take_token(std::string_view& text) {
  Token token;
  if (text.starts_with('"')) {
    token.text = take_quoted(text);
  } else if (specials.contains(text.front())) {
    token.text = token.special = text.front();
    text.remove_prefix(1);
  } else if (text.starts_with('[')) {  // A domain literal can hold colons.
    token.text = take_atom(text, "<>@,;\"");
  } else {
    token.text = take_atom(text, specials);
  }
  token.comment = skip_comments(text);
  return token;
}

std::size_t place_of(Tokens tokens, char special) {
  return static_cast<std::size_t>(std::ranges::find(tokens, special, &Token::special) - tokens.begin());
}

// With a space between two words, but none around a dot or a special.
std::string join_address(Tokens tokens) {
  std::string text;
  bool after_word = false;
  for (const Token& token : tokens) {
    if (after_word && token.special == 0 && !token.text.starts_with('.')) text += ' ';
    text += token.text;
    after_word = token.special == 0 && !token.text.ends_with('.');
  }
  return text;
}

std::string join_phrase(Tokens tokens) {
  std::string text;
  bool after_word = false;
  for (const Token& token : tokens) {
    if (std::exchange(after_word, token.special == 0) && token.special == 0) text += ' ';
    text += token.text;
  }
  return text;
}

void read_spec(Tokens tokens, Address& address) {
  const std::size_t at = place_of(tokens, '@');
  address.local = join_address(tokens.first(at));
  if (at < tokens.size()) address.domain = join_address(tokens.subspan(at + 1));
}

Address mailbox_of(Tokens tokens) {
  Address address;
  if (const std::size_t open = place_of(tokens, '<'); open < tokens.size()) {
    address.name = join_phrase(tokens.first(open));
    tokens = tokens.subspan(open + 1);
    tokens = tokens.first(place_of(tokens, '>'));
    if (const std::size_t colon = place_of(tokens, ':');
        colon < tokens.size() && tokens.front().special == '@') {
      address.route = join_address(tokens.first(colon));
      tokens = tokens.subspan(colon + 1);
    }
    read_spec(tokens, address);
  } else if (tokens.size() > 1 && place_of(tokens, '@') == tokens.size()) {
    address.name = join_phrase(tokens);
  } else {
    read_spec(tokens, address);
    address.name = tokens.back().comment;
  }
  return address;
}

}  // namespace

void for_each_address(std::string_view text, const std::function<void(const Address&)>& visit) {
  std::vector<Token> item;
  bool in_group = false;
  bool in_brackets = false;
  bool is_phrase = true;
  const auto end_item = [&](bool ends_group) {
    if (!item.empty()) visit(mailbox_of(std::exchange(item, {})));
    if (ends_group && std::exchange(in_group, false)) visit({Address::Kind::group_ends});
    is_phrase = true;
  };
  for (skip_comments(text); !text.empty();) {
    Token token = take_token(text);
    if (token.special == '<' || token.special == '>') in_brackets = token.special == '<';
    if (token.special == ':' && is_phrase && !in_group) {
      visit({Address::Kind::group_begins, join_phrase(std::exchange(item, {}))});
      in_group = true;
    } else if (!in_brackets && (token.special == ',' || token.special == ';')) {
      end_item(token.special == ';');
    } else {
      is_phrase = is_phrase && token.special == 0;
      item.push_back(std::move(token));
    }
  }
  end_item(true);
}

std::vector<std::string> parse_message_ids(std::string_view text) {
  std::vector<std::string> ids;
  while (text.contains('>')) {
    const std::string_view piece = take_until(text, '>');
    std::string id(piece.substr(piece.rfind('<') + 1));
    std::erase_if(id, [](char c) { return c == '"' || is_space(c); });
    if (piece.contains('<') && id.contains('@')) ids.push_back(std::move(id));
  }
  return ids;
}

}  // namespace restante::mime
