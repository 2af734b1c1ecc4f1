#include "core/index/segment_builder.h"

#include "core/index/terms.h"
#include "io/scheduler.h"

namespace restante::index {
namespace {

// FNV-1a, with its high bits folded in, so that no suffix alone picks the slot.
std::uint64_t hash_of(FieldId field, std::string_view term) {
  std::uint64_t hash = 0xcbf29ce484222325 + field;
  for (const char c : term) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 16;
}

// Orders terms as their fields and first bytes do, so that sorting seldom has to look at the texts.
std::uint64_t sort_key_of(FieldId field, std::string_view term) {
  std::uint64_t key = field;
  for (std::size_t i = 0; i < sizeof(key) - sizeof(field); ++i)
    key = key << 8 | (i < term.size() ? static_cast<unsigned char>(term[i]) : 0U);
  return key;
}

Result<void> write_column(SegmentOutput& output, const Codec& codec, std::span<const std::string> records) {
  ColumnWriter column(output, codec);
  for (const std::string& record : records) TRY(column.add(record));
  return column.close();
}

}  // namespace

std::uint32_t& SegmentBuilder::slot_of(std::uint64_t hash, FieldId field, std::string_view term) {
  for (std::size_t place = hash;; ++place) {
    std::uint32_t& slot = slots_[place & mask()];
    if (slot == 0) return slot;
    if (((slot ^ hash) & ~mask()) != 0) continue;
    const Term& there = terms_[(slot & mask()) - 1];
    if (there.hash == hash && there.field == field && text_of(there) == term) return slot;
  }
}

void SegmentBuilder::add_term(FieldId field, std::string_view term) {
  if (field >= terms_by_field_.size()) terms_by_field_.resize(field + 1);
  ++terms_by_field_[field];
  const auto doc = static_cast<Doc>(documents());
  const auto posting = static_cast<std::uint32_t>(postings_.size());
  const std::uint64_t hash = hash_of(field, term);
  std::uint32_t& slot = slot_of(hash, field, term);
  if (slot > 0) {
    const std::uint32_t number = (slot & mask()) - 1;
    Term& known = terms_[number];
    if (known.last_posting >= first_of_document_) return void(++postings_[known.last_posting].count);
    known.last_posting = posting;
    ++known.postings;
    return postings_.push_back({doc, 1, number});
  }
  INVARIANT(!term.empty() && !term.contains('\n'));
  postings_.push_back({doc, 1, static_cast<std::uint32_t>(terms_.size())});
  terms_.push_back({hash, field, static_cast<std::uint32_t>(text_.size()),
                    static_cast<std::uint32_t>(term.size()), 1, posting});
  text_ += term;
  slot = entry_for(hash, terms_.size());
  if (2 * terms_.size() < slots_.size()) return;
  slots_.assign(2 * slots_.size(), 0);
  for (std::uint32_t place = 0; const Term& it : terms_)
    slot_of(it.hash, it.field, text_of(it)) = entry_for(it.hash, ++place);
}

void SegmentBuilder::store(FieldId field, std::string_view value) {
  codec::put_varint(stored_.back(), field);
  codec::put_counted(stored_.back(), value);
}

void SegmentBuilder::end_document(std::string_view id) {
  std::string& lengths = lengths_.emplace_back();
  for (const std::uint32_t count : terms_by_field_) codec::put_varint(lengths, count);
  terms_by_field_.clear();
  first_of_document_ = postings_.size();
  record_bytes_ +=
      ids_.emplace_back(id).size() + lengths.size() + stored_.back().capacity() + 3 * sizeof(std::string);
  stored_.emplace_back();
}

std::size_t SegmentBuilder::memory_bytes() const {
  return text_.size() + terms_.size() * sizeof(Term) + slots_.size() * sizeof(std::uint32_t) +
         postings_.size() * sizeof(Posting) + record_bytes_;
}

Result<void> SegmentBuilder::write_terms(SegmentOutput& output) const {
  std::vector<Term> sorted = terms_;
  std::vector<Posting> by_term(postings_.size());
  Scheduler::current().workers().run([&] {
    std::vector<std::uint32_t> places(sorted.size());
    for (std::uint32_t i = 0, end = 0; i < sorted.size(); ++i) {
      places[i] = end;
      end += sorted[i].postings;
      sorted[i].last_posting = end - 1;
      sorted[i].hash = sort_key_of(sorted[i].field, text_of(sorted[i]));
    }
    for (const Posting& posting : postings_) by_term[places[posting.term]++] = posting;
    std::ranges::sort(sorted, [&](const Term& a, const Term& b) {
      return a.hash != b.hash ? a.hash < b.hash : text_of(a) < text_of(b);
    });
  });
  TermWriter writer(output);
  PostingsWriter list;
  for (const Term& term : sorted) {
    list.clear();
    for (const Posting& it : std::span(by_term).first(term.last_posting + 1).last(term.postings))
      list.add(it.doc, it.count);
    TRY(writer.add(term.field, text_of(term), list));
  }
  return writer.close();
}

// What a search reads first comes first, and so is the last to be left out of the pack.
Result<void> SegmentBuilder::write(SegmentOutput& output) const {
  TRY(write_column(output, ids_codec, ids_));
  TRY(write_terms(output));
  TRY(write_column(output, lengths_codec, lengths_));
  return write_column(output, stored_codec, std::span(stored_).first(documents()));
}

}  // namespace restante::index
