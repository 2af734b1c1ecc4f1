// RFC 5435 with its method mailto (RFC 5436), and the draft before it, which SOGo writes.

#include <fmt/format.h>

#include "core/sieve/language/mailto.h"
#include "core/sieve/language/replies.h"

namespace restante::sieve {
namespace {

struct Notification {
  Mailto mailto;
  std::vector<Address> from;  // One, or none.
  std::string importance;
  std::string id;
};

std::string address_field(std::string_view name, std::span<const Address> addresses) {
  std::string value;
  for (const Address& address : addresses) value += (value.empty() ? "" : ", ") + address.for_header();
  return addresses.empty() ? "" : folded_field(name, value);
}

// Nobody is notified twice of one message.
Result<std::vector<std::string>> take_new_recipients(const Run& run, Mailto& mailto) {
  std::set<std::string> notified;
  for (const Action& other : run.actions) {
    if (other.kind != Action::Kind::notify || !other.withheld.empty()) continue;
    for (const std::string& address : other.recipients) notified.insert(to_lower(address));
  }
  std::vector<std::string> recipients;
  for (std::vector<Address>* list : {&mailto.to, &mailto.cc}) {
    std::erase_if(*list, [&](const Address& it) { return !notified.insert(to_lower(it.spec())).second; });
    for (const Address& address : *list) recipients.push_back(address.spec());
  }
  if (notified.size() <= run.options.notified_per_mail) return recipients;
  return fail(Errc::too_large,
              fmt::format("at most {} addresses are notified of a message", run.options.notified_per_mail));
}

Result<void> add_notification(Run& run, const Node& node, Notification notification) {
  Mailto& mailto = notification.mailto;
  Action action{.kind = Action::Kind::notify, .id = notification.id, .importance = notification.importance};
  action.recipients = TRY(take_new_recipients(run, mailto));
  if (action.recipients.empty()) return {};
  action.filing = TRY(fcc_of(run, node));
  if (is_automatic(*run.message.header())) action.withheld = "the message is an automatic one";

  const Address from = TRY(own_address(run, notification.from));
  action.sender = envelope_sender(
      run.situation, run.options.notify_sender.value_or(Sender{Sender::Kind::fixed, from.spec()}));
  const std::string priority = notification.importance == "high" ? "1" : "5";
  action.text =
      opening_fields(run, from, mailto.subject.value_or(run.header->first("Subject").text()),
                     node.definition->capability == "enotify" ? "auto-notified" : "auto-generated") +
      address_field("To", mailto.to) + address_field("Cc", mailto.cc) +
      fmt::format("Importance: {0}\r\nX-Priority: {1} ({0})\r\n", notification.importance,
                  notification.importance == "normal" ? "3" : priority) +
      plain_text_body(mailto.body.value_or("A new message has arrived."));
  return run.add(node, std::move(action));
}

Result<void> run_notify(Run& run, const Node& node) {
  Notification notification;
  const std::string uri = TRY(run.text(node.arguments.front()));
  TRY(run.work.spend(Work::step * uri.size()));
  notification.mailto = TRY(Mailto::parse(uri));
  if (node.has("from")) notification.from.push_back(TRY(parse_address(TRY(run.tag_text(node, "from")))));
  if (node.has("message")) notification.mailto.subject = TRY(run.tag_text(node, "message"));
  const std::string level = TRY(run.tag_text(node, "importance", "2"));
  notification.importance =
      std::array{"high", "normal", "low"}.at(static_cast<std::size_t>(level.front() - '1'));
  return add_notification(run, node, std::move(notification));
}

Result<void> check_method(std::string_view uri) { return without_value(Mailto::parse(uri)); }

Result<void> check_importance(std::string_view level) {
  if (level == "1" || level == "2" || level == "3") return {};
  return fail(Errc::invalid, R"(the importance is "1", "2" or "3")");
}

Result<void> check_option(std::string_view option) {
  const bool is_sound = option.contains('=') && is_word_character(option.front()) && !option.contains('\n');
  return is_sound ? Result<void>() : fail(Errc::invalid, shown(option) + " is no option such as name=value");
}

Result<bool> test_valid_method(Run& run, const Node& node) {
  for (const std::string& uri : TRY(run.texts(node.arguments.front()))) {
    TRY(run.work.spend(Work::step * uri.size()));
    if (!Mailto::parse(uri)) return false;
  }
  return true;
}

Result<bool> test_method_capability(Run& run, const Node& node) {
  if (!TRY(test_valid_method(run, node)) || to_lower(TRY(run.text(node.arguments[1]))) != "online")
    return false;
  return run.match(node, [](Matcher& matcher) { return matcher.offer("maybe"); });
}

Result<std::string> first_text(Run& run, std::size_t most_bytes) {
  std::string text;
  for (const Message::Part& part : *TRY(run.message.parts(run.work))) {
    TRY(run.work.spend(Work::step));
    if (part.type != "text") continue;
    TRY(run.message.read_part(part, Message::Transform::text, run.work, [&](const Window& window) {
      text = first_bytes(window.text, most_bytes);
      return false;
    }));
    break;
  }
  return text;
}

// None for an unknown name.
Result<std::optional<std::string>> old_substitute(Run& run, std::string_view name) {
  TRY(run.work.spend(run.header->bytes().size()));
  if (name == "from" || name == "subject") return run.header->first(name).text();
  if (name == "env-from") return run.situation.sender.value_or("");
  if (name == "text") return TRY(first_text(run, run.options.variable_bytes));
  if (!take_prefix(name, "text[") || !name.ends_with(']')) return std::nullopt;
  const std::size_t most = parse_number<std::size_t>(take_until(name, ']')).value_or(0);
  return TRY(first_text(run, std::min<std::size_t>(most, run.options.variable_bytes)));
}

Result<std::string> old_message(Run& run, std::string_view pattern) {
  std::string text;
  while (!pattern.empty() && text.size() < max_script_bytes) {
    const bool has_name = pattern.contains('$');
    text += take_until(pattern, '$');
    if (!has_name) break;
    const std::size_t end = pattern.substr(0, 20).find('$');
    const std::optional<std::string> value = end == std::string_view::npos
                                                 ? std::nullopt
                                                 : TRY(old_substitute(run, to_lower(pattern.substr(0, end))));
    text += value.value_or("$");
    if (value) pattern.remove_prefix(end + 1);
  }
  return text;
}

std::string old_importance(const Node& node, std::string_view fallback) {
  for (const char* level : {"low", "normal", "high"}) {
    if (node.has(level)) return level;
  }
  return std::string(fallback);
}

Result<void> run_old_notify(Run& run, const Node& node) {
  Notification notification{.importance = old_importance(node, "normal")};
  notification.id = TRY(run.tag_text(node, "id"));
  if (node.has("options")) {
    for (const std::string& address : TRY(run.texts(*node.tag("options"))))
      notification.mailto.to.push_back(TRY(parse_address(address)));
  }
  notification.mailto.body = TRY(old_message(run, TRY(run.tag_text(node, "message", "$from$: $subject$"))));
  notification.mailto.subject = "New mail";
  return add_notification(run, node, std::move(notification));
}

Result<void> check_old_method(std::string_view method) {
  return equals_ignoring_case(method, "mailto") ? Result<void>()
                                                : fail(Errc::invalid, R"(the only method is "mailto")");
}

// Its key is the value of its match type.
Result<bool> names_id(Run& run, const Node& node, const std::string& id) {
  using enum Comparison::Type;
  for (const auto& [tag, type] :
       {std::pair("is", is), std::pair("contains", contains), std::pair("matches", matches)}) {
    if (!node.has(tag)) continue;
    const Comparison comparison{.type = type};
    std::vector<std::string> keys = TRY(run.texts(*node.tag(tag)));
    TRY(spend_on_keys(comparison, keys, run.work));
    Matcher matcher(comparison, std::move(keys), run.work, false);
    TRY(matcher.offer(id));
    return matcher.finish();
  }
  return true;
}

Result<void> run_denotify(Run& run, const Node& node) {
  for (Action& action : run.actions) {
    if (action.kind != Action::Kind::notify || old_importance(node, action.importance) != action.importance)
      continue;
    if (TRY(names_id(run, node, action.id))) action.withheld = "denotify has cancelled it";
  }
  return {};
}

}  // namespace

Definitions notify_definitions() {
  const Tags tags{{"from", a_string_with(check_address)},
                  {"importance", a_string_with(check_importance)},
                  {"options", a_list_with(check_option)},
                  {"message", a_string}};
  const Tags levels{{"low", {}, "", "level"}, {"normal", {}, "", "level"}, {"high", {}, "", "level"}};
  const Tags old_tags{{"method", a_string_with(check_old_method)},
                      {"id", a_string},
                      {"options", a_list_with(check_address)},
                      {"message", a_string}};
  const Tags old_matches{
      {"is", a_string, "", "match"}, {"contains", a_string, "", "match"}, {"matches", a_string, "", "match"}};
  return {
      {.name = "notify", .capability = "notify", .tags = old_tags + levels, .command = run_old_notify},
      {.name = "denotify", .capability = "notify", .tags = old_matches + levels, .command = run_denotify},
      {.name = "notify",
       .capability = "enotify",
       .tags = tags + fcc_tags(),
       .parameters = {a_string_with(check_method)},
       .command = run_notify},
      {.name = "valid_notify_method",
       .capability = "enotify",
       .parameters = {a_list},
       .test = test_valid_method},
      {.name = "notify_method_capability",
       .capability = "enotify",
       .tags = comparison_tags(),
       .parameters = {a_string, a_string, a_list},
       .test = test_method_capability},
  };
}

}  // namespace restante::sieve
