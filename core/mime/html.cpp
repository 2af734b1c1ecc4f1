#include "core/mime/html.h"

#include <gumbo.h>

#include <array>
#include <utility>

#include "core/mime/charset.h"
#include "io/text.h"

namespace restante::mime {
namespace {

constexpr std::size_t max_token_bytes = 40;
constexpr std::size_t max_cached_references = 256;

// Any other leaves a word whole.
constexpr auto separating_tags = std::to_array<std::string_view>(
    {"address", "article", "blockquote", "body", "br",  "caption", "center", "dd", "div",    "dl", "dt",
     "footer",  "form",    "h1",         "h2",   "h3",  "h4",      "h5",     "h6", "header", "hr", "img",
     "li",      "ol",      "option",     "p",    "pre", "section", "table",  "td", "th",     "tr", "ul"});

std::string resolve_reference(const std::string& reference) {
  const std::string html = "<p>" + reference;
  GumboOutput* output = gumbo_parse_with_options(&kGumboDefaultOptions, html.data(), html.size());
  const GumboNode* node = output->root;
  // NOLINTBEGIN(*-union-access,*-pointer-arithmetic): Gumbo's tree is C.
  while (node->type == GUMBO_NODE_ELEMENT && node->v.element.children.length > 0) {
    node = static_cast<const GumboNode*>(node->v.element.children.data[node->v.element.children.length - 1]);
  }
  std::string text = node->type == GUMBO_NODE_TEXT ? node->v.text.text : " ";
  // NOLINTEND(*-union-access,*-pointer-arithmetic)
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return text;
}

}  // namespace

std::string HtmlText::extract(std::string_view html) {
  out_.reserve(html.size());
  while (!html.empty()) {
    if (state_ == State::quoted && !html.starts_with(closer_.front())) {
      html.remove_prefix(std::min(html.find(closer_.front()), html.size()));  // Much of HTML is in quotes.
    } else if (is_ascii(html.front())) {
      take(html.front());
      html.remove_prefix(1);
    } else {
      take_non_ascii(Character::take_from(html).bytes);
    }
  }
  return std::exchange(out_, {});
}

std::string HtmlText::finish() { return state_ == State::reference ? extract(" ") : ""; }

void HtmlText::take(char c) {
  switch (state_) {
    case State::text:
      return take_text(c);
    case State::reference:
      return take_reference(c);
    case State::tag_name:
      return take_tag_name(c);
    case State::comment:
    case State::hidden:
      return take_unseen(c);
    default:
      return take_tag(c);
  }
}

void HtmlText::take_non_ascii(std::string_view character) {
  if (state_ == State::reference) end_reference();
  if (state_ == State::tag_name && token_.empty()) show_bracket();
  if (state_ == State::text) return show(character);
  for (const char c : character) take(c);
}

void HtmlText::show_bracket() {
  show("<");
  state_ = State::text;
}

void HtmlText::take_text(char c) {
  state_ = State::text;
  if (c != '<' && c != '&') return show_ascii(c);
  state_ = c == '<' ? State::tag_name : State::reference;
  token_ = c == '<' ? "" : "&";
}

void HtmlText::take_reference(char c) {
  const bool belongs =
      (is_letter(c) || is_digit(c) || c == '#' || c == ';') && token_.size() < max_token_bytes;
  if (belongs) token_ += c;
  if (belongs && c != ';') return;
  end_reference();
  if (!belongs) take_text(c);
}

void HtmlText::end_reference() {
  if (references_.size() == max_cached_references) references_.clear();
  const auto [known, is_new] = references_.try_emplace(token_);
  if (is_new) known->second = resolve_reference(token_);
  show(known->second);
  state_ = State::text;
}

void HtmlText::take_tag_name(char c) {
  if (token_.empty() && !is_letter(c) && c != '/' && c != '!' && c != '?') {
    show_bracket();
    return take_text(c);
  }
  if (is_space(c) || c == '>' || (c == '/' && !token_.empty()) || token_.size() == max_token_bytes) {
    state_ = State::tag;
    return take_tag(c);
  }
  token_ += to_lower(c);
  if (token_ != std::string_view("!--")) return;
  state_ = State::comment;
  closer_ = "-->";
}

void HtmlText::take_tag(char c) {
  if (state_ == State::quoted) {
    if (closer_.starts_with(c)) state_ = State::tag;
  } else if (c == '>') {
    end_tag();
  } else if (state_ == State::value && (c == '"' || c == '\'')) {
    state_ = State::quoted;
    closer_ = c;
  } else if (!is_space(c)) {
    state_ = c == '=' && state_ == State::tag ? State::value : State::tag;
  }
}

void HtmlText::end_tag() {
  state_ = State::text;
  const std::string_view name = token_;
  if (name == "script" || name == "style" || name == "title") {
    state_ = State::hidden;
    closer_ = "</" + std::exchange(token_, {});
  } else if (std::ranges::binary_search(separating_tags, name.substr(name.starts_with('/') ? 1 : 0))) {
    show(" ");
  }
}

void HtmlText::take_unseen(char c) {
  token_ += to_lower(c);
  if (token_.back() == closer_.back() && token_.ends_with(closer_))
    state_ = state_ == State::comment ? State::text : State::tag;
  if (token_.size() >= max_token_bytes) token_.erase(0, token_.size() - closer_.size());
}

// Some scripts, and emoji, are spelt with joiners and selectors. Elsewhere they only hide a word.
void HtmlText::show(std::string_view text) {
  while (!text.empty()) {
    const Character it = Character::take_from(text);
    const bool may_shape = !is_ascii(last_) && it.code != U'\u00ad' && it.code != U'\u200b';
    if (it.is_blank() || it.bytes.size() == 1) {
      show_ascii(it.is_blank() ? ' ' : it.bytes.front());
    } else if (may_shape || !it.is_invisible()) {
      last_ = (out_ += it.bytes).back();
    }
  }
}

void HtmlText::show_ascii(char c) {
  if (is_space(c) && last_ == ' ') return;
  out_ += last_ = is_space(c) ? ' ' : c;
}

}  // namespace restante::mime
