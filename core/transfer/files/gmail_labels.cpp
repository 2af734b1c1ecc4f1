#include "core/transfer/files/gmail_labels.h"

#include "core/mime/words.h"
#include "core/transfer/files/folder_files.h"
#include "core/wire/imap_reader.h"
#include "core/wire/imap_text.h"
#include "io/counted.h"
#include "io/text.h"

namespace restante::transfer {
namespace {

struct Language {
  bool has(std::string_view label) const {
    return label == unread || label == opened || std::ranges::count(others, label) > 0;
  }

  std::string_view unread;
  std::string_view opened;  // Mail can be read without it, and unread with it.
  std::string_view starred;
  std::string_view drafts;
  std::array<std::string_view, 3> others;  // That tell the language, and that no neighbour of it shares.
};

constexpr std::array<Language, 4> languages{{
    {"Unread", "Opened", "Starred", "Drafts", {"Inbox", "Sent", "Archived"}},
    {"Ungelesen", "Geöffnet", "Markiert", "Entwürfe", {"Posteingang", "Gesendet", "Archiviert"}},
    {"Non lus", "Ouvert", "Favoris", "Brouillons", {"Boîte de réception", "Envoyé", "Archivés"}},
    {"No leídos", "Abierto", "Destacados", "Borradores", {}},
}};

// Commas count only outside quotes. Inside, a quote is doubled or has a backslash.
std::vector<std::string> split_labels(std::string_view text) {
  std::vector<std::string> labels(1);
  bool is_quoted = false;
  while (!text.empty()) {
    if (is_quoted && (take_prefix(text, "\"\"") || take_prefix(text, "\\\""))) {
      labels.back() += '"';
    } else if (take_prefix(text, "\"")) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && take_prefix(text, ",")) {
      labels.emplace_back();
    } else {
      labels.back() += text.front();
      text.remove_prefix(1);
    }
  }
  for (std::string& label : labels) label = collapse_spaces(label);
  std::erase(labels, "");
  return labels;
}

// Returns whether `flags` could take all.
bool add_labels(std::span<const std::string> labels, const Language& language, bool tells_state,
                mail::Flags& flags) {
  const auto has = [&](std::string_view label) {
    return tells_state && std::ranges::count(labels, label) > 0;
  };
  if (tells_state && !has(language.unread)) flags.add(mail::Flag::seen);
  if (has(language.starred)) flags.add(mail::Flag::flagged);
  if (has(language.drafts)) flags.add(mail::Flag::draft);
  bool has_all = true;
  for (const std::string& label : labels) {
    if (label == language.unread || label == language.opened || label == language.starred) continue;
    std::string keyword = wire::to_imap_utf7(label);
    std::ranges::replace_if(keyword, std::not_fn(wire::is_atom_char), '_');
    has_all = add_keyword(flags, keyword) && has_all;
  }
  return has_all;
}

}  // namespace

Result<void> GmailLabels::note(std::uint64_t position, std::string_view field, bool tells_state) {
  std::vector<std::string> labels = split_labels(mime::decode_words(trim(field)));
  for (std::size_t number = 0; number < languages.size(); ++number) {
    if (std::ranges::any_of(labels, [&](const std::string& it) { return languages.at(number).has(it); }))
      ++votes_[number];
  }
  return noted_.push({position, std::move(labels), tells_state});
}

Result<void> GmailLabels::apply_to(Spool<Listed>& messages, const std::string& place, Report& report) const {
  if (noted_.empty()) return {};
  // Nearly every message has a label of Gmail's own, so one of the user's cannot outvote those.
  const auto best = std::ranges::max_element(votes_, {}, [](const auto& it) { return it.second; });
  const bool is_known = best != votes_.end() && 2 * best->second > noted_.size();
  const Language language = is_known ? languages.at(best->first) : Language();
  Spool<Noted>::Cursor cursor(noted_);
  Spool<Listed> labelled(messages.scratch());
  std::uint64_t undecided = 0;
  std::uint64_t overfull = 0;
  TRY(messages.for_each([&](Listed& message) -> Result<void> {
    if (const auto noted =
            TRY(cursor.take_if([&](const Noted& it) { return it.position == labelled.size(); }))) {
      if (!add_labels(noted->labels, language, is_known && noted->tells_state, message.flags)) ++overfull;
      if (!is_known && noted->tells_state) ++undecided;
    }
    return labelled.push(std::move(message));
  }));
  messages = std::move(labelled);
  if (undecided > 0) {
    report.shortfall(place, counted(undecided, "message stays", "messages stay") +
                                " unread, as Gmail's labels are in an unknown language; "
                                "make the Takeout with Gmail set to English, or import over IMAP");
  }
  if (overfull > 0) report.shortfall(place, lacking_keywords(overfull));
  return {};
}

}  // namespace restante::transfer
