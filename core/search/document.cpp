#include "core/search/document.h"

#include "core/search/mail_schema.h"
#include "core/search/words.h"

namespace restante::search {
namespace {

constexpr std::size_t max_stored_bytes = 64UZ << 10;
constexpr std::size_t effort = 32;  // So that all but the smallest messages leave the loop to deliveries.
constexpr std::size_t uid_digits = 8;

class Analysis : Pinned {
 public:
  Analysis(const Preparation& preparation, std::size_t text_bytes, index::DocumentSink& sink)
      : identifier_characters_(preparation.identifier_characters),
        text_room_(text_bytes),
        header_room_(text_bytes == no_limit ? no_limit : max_stored_bytes),
        sink_(sink),
        splitter_(std::bind_front(&Analysis::add_term, this)) {}

  bool take(const mime::Passage& passage) {
    const bool in_header = passage.origin == mime::Passage::Origin::header;
    const std::size_t size = passage.field.size() + passage.text.size() + (in_header ? 1 : 0);
    is_whole_ = size <= text_room_ && (!in_header || size <= header_room_);
    if (!is_whole_) return false;
    text_room_ -= size;
    if (!passage.continues) begin(in_header ? field::header : field::body);
    const std::string mapped = mime::casemap(passage.text);
    splitter_.feed(lead_of(passage.field));
    splitter_.feed(mapped);
    if (!in_header) return true;
    header_room_ -= size;
    sink_.store(field::header, std::string(passage.field) + ':' + mapped);
    return true;
  }

  bool finish(const mime::Part& header) {
    if (!is_whole_) return false;
    for (const mime::Field named : field::of_envelope) {
      for (const std::string& text : texts_of(header, named)) {
        begin(field::of(named).value());
        splitter_.feed(text);
        sink_.store(field_, text);
      }
    }
    splitter_.end_word();
    return true;
  }

 private:
  void begin(index::FieldId next) {
    splitter_.end_word();
    field_ = next;
  }

  void add_term(std::string_view term) {
    const bool is_filtered =
        field_ == field::body && identifier_characters_ > 0 && is_identifier(term, identifier_characters_);
    sink_.add_term(is_filtered ? field::identifiers : field_, term);
  }

  std::size_t identifier_characters_;
  std::size_t text_room_;
  std::size_t header_room_;
  index::DocumentSink& sink_;
  WordSplitter splitter_;
  index::FieldId field_ = field::header;
  bool is_whole_ = true;
};

}  // namespace

Result<bool> analyse(mail::BlobReader& blob, const Preparation& preparation, std::size_t text_bytes,
                     index::DocumentSink& sink) {
  Analysis analysis(preparation, text_bytes, sink);
  const mime::Part header =
      TRY(read_passages(blob, preparation, effort, std::bind_front(&Analysis::take, &analysis)));
  bool is_whole = false;
  mail::run_cpu_heavy(header.body_offset, [&] { is_whole = analysis.finish(header); });
  return is_whole;
}

DocumentId DocumentId::parse(std::string_view id) {
  const std::size_t cut = id.size() - std::min(id.size(), uid_digits);
  return {id.substr(0, cut), parse_number<mail::Uid>(id.substr(cut), 16).value_or(0)};
}

std::string DocumentId::text() const { return std::string(mailbox) + codec::sortable(uid, uid_digits); }

}  // namespace restante::search
