// RFC 5230 and 6131, with the rules of RFC 3834.

#include <fmt/format.h>

#include "core/mime/addresses.h"
#include "core/sieve/language/replies.h"

namespace restante::sieve {
namespace {

constexpr std::chrono::seconds usual_period = 24h * 7;
constexpr std::chrono::seconds longest_period = 24h * 366;
constexpr std::size_t most_references = 20;

bool is_robot(const Address& sender) {
  const std::string local = to_lower(sender.local);
  return local.starts_with("owner-") || local.contains("-request") || local.ends_with("-owner") ||
         local.contains("-bounces") ||
         std::ranges::count(std::array{"mailer-daemon", "listserv", "majordomo", "noreply", "no-reply"},
                            local) > 0;
}

bool is_for_many(const Header& header) {
  const std::string precedence = to_lower(header.first("Precedence").value());
  return precedence == "junk" || precedence == "bulk" || precedence == "list" ||
         std::ranges::any_of(header.fields(), [](const Header::Field& field) {
           return equals_ignoring_case(field.name.substr(0, 5), "List-");
         });
}

bool asks_for_silence(const Header& header) {
  const std::string value = to_lower(header.first("X-Auto-Response-Suppress").value());
  for (std::string_view rest = value; !rest.empty();) {
    if (const std::string_view word = trim(take_until(rest, ',')); word == "all" || word == "oof")
      return true;
  }
  return false;
}

// The first address of these fields that is `wanted`, in lower case.
std::optional<Address> find_address(const Header& header, std::initializer_list<const char*> names,
                                    const std::set<std::string>& wanted) {
  std::optional<Address> found;
  for (const char* name : names) {
    for (const Header::Field& field : header.all(name)) {
      mime::for_each_address(field.value(), [&](const mime::Address& it) {
        const Address address{it.name, it.local, it.domain};
        if (!found && wanted.contains(to_lower(address.spec()))) found = address;
      });
    }
  }
  return found;
}

// Empty if there is no reason.
std::string_view reason_for_silence(const Run& run, const std::set<std::string>& own, bool is_addressed) {
  const std::string sender = run.situation.sender.value_or("");
  if (!parse_address(sender)) return "the message has no sender";
  if (own.contains(to_lower(sender))) return "the message is the user's own";
  if (is_robot(split_path(sender))) return "the sender is a program";
  // As it has arrived, so that no edit can start a loop.
  const Header& header = *run.message.header();
  if (is_automatic(header) || asks_for_silence(header)) return "the message asks for no automatic reply";
  if (is_for_many(header)) return "the message is from a list";
  if (!is_addressed && run.options.vacation_needs_address) return "the user is not among its recipients";
  return "";
}

std::string thread_fields(const Header& header) {
  const auto ids_of = [&](const char* name) {
    std::vector<std::string> ids = mime::parse_message_ids(header.first(name).value());
    std::erase_if(ids, [](const std::string& id) {
      return id.size() > 900 || !is_ascii(id) || std::ranges::any_of(id, is_control);
    });
    return ids;
  };
  const std::vector<std::string> own = ids_of("Message-ID");
  if (own.empty()) return "";
  std::vector<std::string> ids = ids_of("References");
  if (ids.size() > most_references) ids.erase(ids.begin() + 1, ids.end() - most_references);
  ids.push_back(own.front());
  return fmt::format("In-Reply-To: <{}>\r\n", own.front()) +
         folded_field("References", fmt::format("<{}>", fmt::join(ids, "> <")));
}

// Only its fields on the content count, so that it cannot change whom the reply is from.
Result<std::string> mime_body(std::string_view entity) {
  const std::string text = "\r\n" + with_crlf(entity) + (entity.ends_with('\n') ? "" : "\r\n");
  const std::size_t end = text.find("\r\n\r\n");
  if (end == std::string::npos) return plain_text_body(entity);
  std::string body;
  for (const Header header(text.substr(2, end)); const Header::Field& field : header.fields()) {
    if (to_lower(field.name).starts_with("content-")) body += field.lines;
  }
  if (!is_ascii(body)) return fail(Errc::invalid, "the header of a :mime reason must be ASCII");
  return body + text.substr(end + 2);
}

// Without a handle, the reply as the script has it stands for one: variables make no difference.
Result<Mark> mark_of(Run& run, const Node& node) {
  std::string handle = node.arguments.front().constant();
  for (const char* tag : {"subject", "from"})
    (handle += '\0') += node.has(tag) ? node.tag(tag)->constant() : "";
  Mark mark{.period = usual_period};
  mark.key = to_lower(run.situation.sender.value_or("")) + '\0' + TRY(run.tag_text(node, "handle", handle));
  if (const Value* days = node.tag("days"))
    mark.period = 24h * static_cast<int>(std::clamp<std::uint64_t>(days->number, 1, 366));
  if (const Value* seconds = node.tag("seconds"))
    mark.period = std::chrono::seconds(std::min<std::uint64_t>(seconds->number, longest_period.count()));
  mark.period = std::max(mark.period, run.options.shortest_vacation);
  return mark;
}

std::string subject_for(const Options& options, const Header& header) {
  constexpr std::string_view place = "{subject}";
  if (!header.has("Subject")) return options.vacation_plain_subject;
  std::string subject = options.vacation_subject;
  const std::size_t at = subject.find(place);
  return at == std::string::npos ? subject
                                 : subject.replace(at, place.size(), header.first("Subject").text());
}

Address addressee_of(const Run& run) {
  for (const char* name : {"Sender", "From"}) {
    if (!run.options.vacation_names_author) break;
    const std::vector<Address> authors = addresses_in(run.header->first(name).value()).sound;
    if (!authors.empty() && parse_address(authors.front().spec())) return authors.front();
  }
  const std::string sender = run.situation.sender.value_or("");
  return find_address(*run.header, {"Sender", "From"}, {to_lower(sender)}).value_or(split_path(sender));
}

Result<std::string> compose_reply(Run& run, const Node& node, const std::optional<Address>& addressed) {
  const Header& header = *run.header;
  std::vector<Address> wished;
  if (const std::string from = TRY(run.tag_text(node, "from")); !from.empty())
    wished.push_back(TRY(parse_address(from)));
  if (addressed) wished.push_back({"", addressed->local, addressed->domain});
  const Address from = TRY(own_address(run, wished));

  std::string subject = TRY(run.tag_text(node, "subject"));
  if (subject.empty()) subject = subject_for(run.options, header);
  const std::string reason = TRY(run.text(node.arguments.front()));
  const std::string body = node.has("mime") ? TRY(mime_body(reason)) : plain_text_body(reason);
  return opening_fields(run, from, subject, "auto-replied") +
         folded_field("To", addressee_of(run).for_header()) + thread_fields(header) + body;
}

Result<void> run_vacation(Run& run, const Node& node) {
  std::set<std::string> own{to_lower(run.situation.recipient), to_lower(run.situation.account)};
  if (run.options.vacation_for_original_recipient) own.insert(to_lower(run.situation.original_recipient));
  own.erase("");
  for (const std::string& address : run.situation.own_addresses) own.insert(to_lower(address));
  if (node.has("addresses")) {
    for (const std::string& it : TRY(run.texts(*node.tag("addresses")))) {
      if (const Result<Address> address = parse_address(it)) own.insert(to_lower(address->spec()));
    }
  }
  TRY(run.work.spend(32 * run.header->bytes().size()));
  const std::optional<Address> addressed =
      find_address(*run.header, {"To", "Cc", "Bcc", "Resent-To", "Resent-Cc", "Resent-Bcc"}, own);

  Action action{.kind = Action::Kind::vacation, .recipients = {run.situation.sender.value_or("")}};
  if (run.options.vacation_from_recipient) action.sender = run.situation.recipient;
  action.withheld = reason_for_silence(run, own, addressed.has_value());
  action.once = TRY(mark_of(run, node));
  action.filing = TRY(fcc_of(run, node));
  if (action.withheld.empty()) action.text = TRY(compose_reply(run, node, addressed));
  return run.add(node, std::move(action));
}

// Web forms write an empty one.
Result<void> check_from(std::string_view text) { return text.empty() ? Result<void>() : check_address(text); }

}  // namespace

Definitions vacation_definitions() {
  const Tags tags{{"days", a_number, "", "period"},
                  {"seconds", a_number, "vacation-seconds", "period"},
                  {"subject", a_string},
                  {"from", a_string_with(check_from)},
                  {"addresses", a_list},
                  {"mime"},
                  {"handle", a_string}};
  return {{.name = "vacation",
           .capability = "vacation",
           .tags = tags + fcc_tags(),
           .parameters = {a_string},
           .command = run_vacation}};
}

}  // namespace restante::sieve
