#include "core/search/text.h"

#include "core/mime/addresses.h"
#include "core/mime/words.h"
#include "io/scheduler.h"

namespace restante::search {
namespace {

constexpr std::size_t slice_bytes = 256UZ << 10;
constexpr std::uint32_t batch_messages = 256;
constexpr std::uint64_t batch_bytes = 4ULL << 20;

}  // namespace

Result<mime::Part> read_passages(mail::BlobReader& blob, const Preparation& preparation, std::size_t effort,
                                 mime::TextExtractor::Sink sink) {
  mime::TextExtractor extractor(std::move(sink), true, preparation.skips_signatures);
  mime::Parser parser(extractor);
  std::uint64_t unread = blob.size();
  std::optional<mime::Part> root;
  TRY(blob.read({0, blob.size()}, [&](std::string_view bytes) -> Result<bool> {
    for (; !bytes.empty() && extractor.wants_more();
         bytes.remove_prefix(std::min(slice_bytes, bytes.size()))) {
      const std::string_view slice = bytes.substr(0, slice_bytes);
      mail::run_cpu_heavy(slice.size() * effort, [&] {
        parser.feed(slice);
        unread -= slice.size();
        // The extractor holds most of a short body until the end, so that is no work for the loop either.
        if (unread == 0) root = parser.finish();
      });
      if (is_cancelled()) return fail(Errc::cancelled);
    }
    return extractor.wants_more();
  }));
  return root ? *std::move(root) : parser.finish();
}

std::string lead_of(std::string_view field) { return field.empty() ? "" : to_upper(field) + ": "; }

std::vector<std::string> texts_of(const mime::Part& header, mime::Field field) {
  if (!header.values.contains(field)) return {};
  std::vector<std::string> texts{std::string(header.value(field))};
  if (field == mime::Field::subject && collapse_spaces(texts.front()) != texts.front())
    texts.push_back(collapse_spaces(texts.front()));
  if (field >= mime::Field::from) {
    mime::for_each_address(header.value(field), [&](const mime::Address& it) {
      texts.push_back(it.name + " <" + it.spec() + ">");
    });
  }
  for (std::string& text : texts) text = mime::casemap(mime::decode_words(text));
  return texts;
}

Result<void> for_each_blob(ObjectStore& store, mail::MailboxView& view, const mail::UidSet& uids,
                           const BlobUse& use) {
  for (const mail::UidSet& part : (uids & view.uids()).split(batch_messages)) {
    const mail::Messages messages = TRY(view.read(part));
    for (auto next = messages.begin(); next != messages.end();) {
      std::vector<mail::Blob> blobs;
      auto end = next;
      for (std::uint64_t bytes = 0; end != messages.end() && bytes < batch_bytes; ++end)
        bytes += blobs.emplace_back(end->second.blob).size;
      for (Result<mail::BlobReader>& blob : mail::BlobReader::open(store, view.ref().account, blobs)) {
        if (next->first % 4 == 0) TRY(sleep_for(0s));
        if (!TRY(use(next++->first, blob))) return {};
      }
    }
    TRY(sleep_for(0s));
  }
  return {};
}

}  // namespace restante::search
