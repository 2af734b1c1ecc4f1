#pragma once

#include <map>
#include <memory>

#include "core/mime/header.h"
#include "core/mime/part.h"
#include "core/sieve/header.h"
#include "core/sieve/patterns.h"
#include "core/sieve/work.h"

namespace restante::sieve {

// The bytes of a message, wherever they are.
class Content : public Port {
 public:
  using Sink = std::function<Result<bool>(std::string_view)>;  // Returns whether to go on.

  virtual std::uint64_t size() const = 0;
  // In pieces of any size. The range is cut short at the end.
  virtual Result<void> read(std::uint64_t from, std::uint64_t to, const Sink& sink) = 0;
};

class ContentInMemory final : public Content {
 public:
  explicit ContentInMemory(std::string_view bytes) : bytes_(bytes) {}  // It borrows them.

  std::uint64_t size() const override { return bytes_.size(); }
  Result<void> read(std::uint64_t from, std::uint64_t to, const Sink& sink) override {
    return from < std::min(to, size()) ? without_value(sink(bytes_.substr(from, to - from))) : Result<void>();
  }

 private:
  std::string_view bytes_;
};

// A message as scripts see it, in bounded memory. Only its header is read unless they ask for more.
class Message : Pinned {
 public:
  enum class Transform : std::uint8_t {
    decoded,  // Without its transfer encoding, and in UTF-8 if it is text.
    text,     // And of HTML, only what a reader sees.
  };
  struct Part {
    const mime::Part* mime = nullptr;
    std::string type;
    std::string subtype;
    std::string charset;
    mime::Encoding encoding = mime::Encoding::none;
    std::size_t after = 0;  // The number of the first part that is not within it.
  };
  using Reader = std::function<Result<bool>(const Window&)>;  // Returns whether to go on.

  // `trace` is the fields that go before the content.
  static Result<std::unique_ptr<Message>> open(Content& content, std::string_view trace);

  // As it has arrived. If it is larger than max_header_bytes, this is only its beginning and its end.
  const std::shared_ptr<const Header>& header() const { return header_; }

  // A copy is a header and then the rest, which begins with the empty line.
  std::uint64_t size_with(std::string_view header) const {
    return header.size() + content_.size() - rest_ - last_fields_.size();
  }
  Result<void> write_with(std::string_view header, const std::function<Result<void>(std::string_view)>& sink);

  Result<std::string> fingerprint();  // Of the content alone. Not against forgery.

  Result<void> read_body(Work& work, const Reader& reader);  // As it is. Nothing if there is none.

  // Depth first, beginning with the message itself.
  Result<const std::vector<Part>*> parts(Work& work);
  Result<std::shared_ptr<const Header>> header_of(const mime::Part& part, Work& work);
  // Of a multipart, the texts before and after its parts. Of an attached message, its header.
  Result<void> read_part(const Part& part, Transform transform, Work& work, const Reader& reader);

 private:
  explicit Message(Content& content) : content_(content) {}

  Result<void> read_last_fields(mime::HeaderEnd end);
  Result<void> read_in_slices(std::uint64_t from, std::uint64_t to, const Content::Sink& sink);
  Result<std::string> read_start(std::uint64_t from, std::uint64_t to, Work& work);
  Result<void> read_surroundings(const mime::Part& multipart, Work& work, const Reader& reader);
  Result<void> decode(const Part& leaf, Transform transform, Work& work, const Reader& reader);
  Result<void> list(const mime::Part& part, Work& work);

  Content& content_;
  std::shared_ptr<const Header> header_;
  std::uint64_t rest_ = 0;
  // Of a header that is too long to hold. They are in `header_` and in the rest.
  std::string last_fields_;
  std::uint64_t last_fields_at_ = 0;
  std::optional<std::uint64_t> body_;
  mime::Part root_;
  std::vector<Part> parts_;
  // Scripts ask for the same few texts again and again.
  std::map<std::pair<const mime::Part*, Transform>, std::string> decoded_;
  std::size_t decoded_bytes_ = 0;
};

}  // namespace restante::sieve
