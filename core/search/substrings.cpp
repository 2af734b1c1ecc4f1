#include "core/search/substrings.h"

#include "core/search/mail_schema.h"
#include "core/search/words.h"

namespace restante::search {
namespace {

using index::Bitmap;
using Scope = TextKey::Scope;

// Of UIDs, in all verdicts of a search. The keys that pass it are left to the scan, which needs no memory for
// them.
constexpr std::size_t max_ranges = 1'000'000;

mail::UidSet set_of(std::vector<mail::Uid> uids) {
  std::ranges::sort(uids);
  mail::UidSet set;
  for (const mail::Uid uid : uids) set.append(uid);
  return set;
}

// One key's way through the segments.
class Lookup {
 public:
  explicit Lookup(const TextKey& key)
      : key_(&key),
        required_(RequiredTerms::of(key.text)),
        finder_(key.text),
        header_field_(field::of(key.summary_field()).value_or(field::header)) {
    if (key.scope != Scope::field || header_field_ != field::header) return;
    // The terms do not tell one field from another, but its name is among them.
    required_.are_proof = false;
    for (index::Pattern& pattern : RequiredTerms::of(' ' + lead_of(key.field)).patterns)
      required_.patterns.push_back(std::move(pattern));
  }

  Result<void> go_through(index::SegmentReader& segment, const Bitmap& unread, const Held& held) {
    const Bitmap none(segment.segment().documents);
    const Bitmap in_body =
        key_->scope == Scope::field ? none : TRY(find_required_terms(segment, field::body));
    const Bitmap in_header =
        key_->scope == Scope::body ? none : TRY(find_required_terms(segment, header_field_));
    Bitmap candidates = unread;
    candidates |= in_body;
    candidates |= in_header;
    // A summary holds only the first of several such fields, and the index cannot tell which that was.
    const bool header_decides = header_field_ != field::header || !key_->summary_field();
    std::vector<mail::Uid> sure;
    std::vector<mail::Uid> possible;
    const auto judge = [&](index::Doc doc, const mail::Location& at) -> Result<void> {
      const bool is_known = !unread.contains(doc);
      const bool is_proven = is_known && required_.are_proof;
      const bool is_in_header =
          is_known && !is_proven && in_header.contains(doc) && TRY(is_in_stored_header(segment, doc));
      if (is_proven || (is_in_header && header_decides)) sure.push_back(at.uid);
      if (is_proven || is_in_header || !is_known || in_body.contains(doc)) possible.push_back(at.uid);
      return {};
    };
    TRY(held.for_each_of(segment, candidates, judge));
    found_ = found_ | Verdict{set_of(std::move(sure)), set_of(std::move(possible))};
    return {};
  }

  std::size_t ranges() const { return found_.sure.ranges().size() + found_.possible.ranges().size(); }

  Verdict verdict(const mail::UidSet& held) const {
    return {found_.sure & held, found_.possible | (mail::UidSet::from(1) - held)};
  }

 private:
  Result<Bitmap> find_required_terms(index::SegmentReader& segment, index::FieldId in) const {
    Bitmap docs = Bitmap::full(segment.segment().documents);
    for (const index::Pattern& pattern : required_.patterns) {
      Bitmap found = TRY(segment.find(in, pattern));
      if (in == field::body)
        found |= TRY(segment.find(field::identifiers, {pattern.text, true, pattern.at_end}));
      docs &= found;
      if (docs.empty()) break;
    }
    return docs;
  }

  Result<bool> is_in_stored_header(index::SegmentReader& segment, index::Doc doc) {
    for (auto [in, text] : TRY(segment.stored_of(doc))) {
      if (in != header_field_) continue;
      finder_.restart();
      if (in == field::header) {
        const std::string_view name = take_until(text, ':');
        if (key_->scope == Scope::field && !equals_ignoring_case(name, key_->field)) continue;
        if (key_->scope != Scope::field) finder_.feed(lead_of(name));
      }
      finder_.feed(text);
      if (finder_.found()) return true;
    }
    return false;
  }

  const TextKey* key_;
  RequiredTerms required_;
  mime::SubstringFinder finder_;
  index::FieldId header_field_;
  Verdict found_{{}, {}};
};

Result<void> go_through(index::SegmentReader& segment, const Held& held, std::vector<Lookup>& lookups) {
  const Bitmap unread = TRY(find_unread(segment));
  auto lookup = lookups.begin();
  for (std::size_t ranges = 0; lookup != lookups.end() && ranges < max_ranges; ranges += lookup++->ranges()) {
    TRY(lookup->go_through(segment, unread, held));
    TRY(sleep_for(0s));
  }
  lookups.erase(lookup, lookups.end());
  return {};
}

}  // namespace

Result<std::vector<Verdict>> look_up(Service& service, const Range& range, std::span<const TextKey> keys) {
  std::vector<Verdict> verdicts(keys.size());
  if (keys.empty()) return verdicts;
  std::vector<Lookup> lookups;
  const Held held = TRY(
      consult(service, {&range, 1}, [&](const index::Snapshot& snapshot, const Held& known) -> Result<void> {
        lookups = std::vector<Lookup>(keys.begin(), keys.end());
        for (const index::Segment& segment : snapshot.commit().segments) {
          index::SegmentReader reader = snapshot.read(segment);
          TRY(go_through(reader, known, lookups));
        }
        return {};
      }));
  for (std::size_t i = 0; i < lookups.size(); ++i)
    verdicts[i] = lookups[i].verdict(held.in(range.view->ref().id));
  return verdicts;
}

}  // namespace restante::search
