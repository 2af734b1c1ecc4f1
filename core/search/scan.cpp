#include "core/search/scan.h"

namespace restante::search {

using Scope = TextKey::Scope;

std::optional<mime::Field> TextKey::summary_field() const {
  const std::optional<mime::Field> known = scope == Scope::field ? mime::field_named(field) : std::nullopt;
  return known >= mime::Field::date ? known : std::nullopt;
}

std::size_t Scan::add(TextKey key) {
  sought_.push_back({key.summary_field(), mime::SubstringFinder(key.text)});
  keys_.push_back(std::move(key));
  return keys_.size() - 1;
}

void Scan::look_through(const mime::Part& header) {
  std::size_t work = 0;
  for (const Sought& it : sought_) work += it.summary_field ? header.value(*it.summary_field).size() : 0;
  mail::run_cpu_heavy(work, [&] {
    std::map<mime::Field, std::vector<std::string>> texts;
    for (Sought& it : sought_) {
      if (!it.summary_field) continue;
      const auto [known, is_new] = texts.try_emplace(*it.summary_field);
      if (is_new) known->second = texts_of(header, *it.summary_field);
      it.is_found =
          std::ranges::any_of(known->second, [&](const std::string& text) { return it.finder.is_in(text); });
    }
  });
}

Result<void> Scan::look_through(mail::BlobReader& blob) {
  for (std::size_t i = 0; i < keys_.size(); ++i)
    sought_[i].is_found = keys_[i].scope != Scope::field && keys_[i].text.empty();
  TRY(read_passages(blob, preparation_, keys_.size(), std::bind_front(&Scan::take, this)));
  return {};
}

bool Scan::take(const mime::Passage& passage) {
  const bool in_header = passage.origin == mime::Passage::Origin::header;
  std::optional<std::string> mapped;
  bool wants_more = false;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Scope scope = keys_[i].scope;
    Sought& it = sought_[i];
    if (it.is_found || it.summary_field) continue;
    if (scope == Scope::field ? in_header && equals_ignoring_case(keys_[i].field, passage.field)
                              : !in_header || scope == Scope::everywhere) {
      if (!mapped) mapped = mime::casemap(passage.text);
      if (!passage.continues) it.finder.restart();
      if (scope != Scope::field) it.finder.feed(lead_of(passage.field));
      it.finder.feed(*mapped);
      it.is_found = it.finder.found();
    }
    wants_more = wants_more || (!it.is_found && (in_header || scope != Scope::field));
  }
  return wants_more;
}

}  // namespace restante::search
