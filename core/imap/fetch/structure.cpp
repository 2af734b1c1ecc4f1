#include "core/imap/fetch/structure.h"

#include <fmt/format.h>

#include "core/mime/addresses.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::imap {
namespace {

using mime::Field;
using mime::Part;
using Parameters = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t piece_of_description = 32UZ << 10;

class Writer {
 public:
  Writer(const Describer& style, const Describer::Sink& sink) : style_(style), sink_(sink) {}
  Result<void> finish() && { return passed_on_ ? sink_(out_) : passed_on_; }

  void envelope(const Part& message) {
    out_ += '(';
    field(message, Field::date);
    out_ += ' ';
    message.values.contains(Field::subject) ? string(collapse_spaces(message.value(Field::subject))) : nil();
    for (const Field which :
         {Field::from, Field::sender, Field::reply_to, Field::to, Field::cc, Field::bcc}) {
      out_ += ' ';
      if (addresses(message.value(which))) continue;
      if (which == Field::from || which > Field::reply_to || !addresses(message.value(Field::from))) nil();
    }
    fields(message, {Field::in_reply_to, Field::message_id});
    out_ += ')';
  }

  void body(const Part& part) {
    pass_on();
    if (!passed_on_) return;
    out_ += '(';
    part.kind == Part::Kind::multipart ? multipart(part) : single(part);
    if (style_.is_extended) {
      disposition(mime::TypedValue::parse(part.value(Field::content_disposition)));
      languages(part.value(Field::content_language));
      fields(part, {Field::content_location});
    }
    out_ += ')';
  }

 private:
  void nil() { out_ += "NIL"; }
  void string(std::string_view text) { out_ += wire::imap_string(text, style_.utf8); }
  void string_or_nil(std::string_view text) { text.empty() ? nil() : string(text); }
  void field(const Part& part, Field which) {
    part.values.contains(which) ? string(part.value(which)) : nil();
  }

  void fields(const Part& part, std::initializer_list<Field> all) {
    for (const Field which : all) {
      out_ += ' ';
      field(part, which);
    }
  }

  // A NIL would mark a group, so a missing half gets the name that Dovecot gives it.
  void address(const mime::Address& it) {
    if (it.kind == mime::Address::Kind::group_ends) return void(out_ += "(NIL NIL NIL NIL)");
    if (it.kind == mime::Address::Kind::group_begins)
      return void(out_ += "(NIL NIL " + wire::imap_string(it.name, style_.utf8) + " NIL)");
    out_ += '(';
    string_or_nil(collapse_spaces(it.name));
    out_ += ' ';
    string_or_nil(it.route);
    out_ += ' ';
    string(it.local.empty() ? "MISSING_MAILBOX" : it.local);
    out_ += ' ';
    string(it.domain.empty() ? "MISSING_DOMAIN" : it.domain);
    out_ += ')';
  }

  // Returns whether there are any.
  bool addresses(std::string_view text) {
    bool has_any = false;
    mime::for_each_address(passed_on_ ? text : "", [&](const mime::Address& it) {
      if (!std::exchange(has_any, true)) out_ += '(';
      address(it);
      pass_on();
    });
    if (has_any) out_ += ')';
    return has_any;
  }

  void pass_on() {
    if (out_.size() < piece_of_description) return;
    if (passed_on_) passed_on_ = sink_(out_);
    out_.clear();
  }

  void strings(const std::vector<std::string_view>& list) {
    if (list.empty()) return void(out_ += " NIL");
    out_ += " (";
    for (const std::string_view text : list) {
      string(text);
      out_ += ' ';
    }
    out_.back() = ')';
  }

  void parameters(const Parameters& given) {
    std::vector<std::string_view> list;
    for (const auto& [name, value] : given) list.insert(list.end(), {name, value});
    strings(list);
  }

  void disposition(const mime::TypedValue& value) {
    if (value.type.empty()) return void(out_ += " NIL");
    out_ += " (";
    string(value.type);
    parameters(value.parameters);
    out_ += ')';
  }

  void languages(std::string_view text) {
    std::vector<std::string_view> list;
    while (!text.empty()) {
      if (const std::string_view tag = trim(take_until(text, ',')); !tag.empty()) list.push_back(tag);
    }
    strings(list);
  }

  void multipart(const Part& part) {
    if (part.children.empty()) body({});  // The grammar needs one.
    for (const Part& child : part.children) body(child);
    const mime::TypedValue type = part.content_type();
    out_ += ' ';
    string(type.subtype);
    if (style_.is_extended) parameters(type.parameters);
  }

  void single(const Part& part) {
    mime::TypedValue type = part.content_type();
    const bool is_message =
        type.type == "message" && (type.subtype == "rfc822" || (type.subtype == "global" && style_.rev2));
    // Past the parser's limits, a container is not looked into.
    if (part.kind == Part::Kind::leaf && (is_message || type.type == "multipart"))
      type = {"application", "octet-stream"};
    if (type.type == "text" && type.parameter("charset").empty())
      type.parameters.emplace_back("charset", "us-ascii");
    string(type.type);
    out_ += ' ';
    string(type.subtype);
    parameters(type.parameters);
    fields(part, {Field::content_id, Field::content_description});
    out_ += ' ';
    string(part.encoding_name());
    out_ += fmt::format(" {}", part.end - part.body_offset);
    if (is_message && part.kind == Part::Kind::message) {
      out_ += ' ';
      envelope(part.children.front());
      out_ += ' ';
      body(part.children.front());
    }
    if (type.type == "text" || (is_message && part.kind == Part::Kind::message))
      out_ += fmt::format(" {}", part.lines);
    if (style_.is_extended) fields(part, {Field::content_md5});
  }

  const Describer& style_;
  const Describer::Sink& sink_;
  std::string out_;
  Result<void> passed_on_;
};

}  // namespace

Result<void> Describer::envelope(const Part& message, const Sink& sink) const {
  Writer writer(*this, sink);
  writer.envelope(message);
  return std::move(writer).finish();
}

Result<void> Describer::body(const Part& part, const Sink& sink) const {
  Writer writer(*this, sink);
  writer.body(part);
  return std::move(writer).finish();
}

}  // namespace restante::imap
