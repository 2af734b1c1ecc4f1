#include "core/admin/console/visit.h"

#include <nlohmann/json.hpp>

#include "core/admin/call.h"
#include "core/admin/console/widgets.h"
#include "core/admin/request_log.h"
#include "core/admin/routing.h"
#include "core/admin/tokens.h"

namespace restante::admin::console {
namespace {

constexpr std::size_t longest_notice = 1000;

const Operation& operation_named(std::string_view name) {
  const Operation* operation = find_operation(name);
  INVARIANT(operation != nullptr);
  return *operation;
}

Result<Json> arguments_among(const Fields& fields, const Operation& operation) {
  const Json shape = operation.argument_shape();
  Json arguments = Json::object();
  for (const auto& [name, value] : fields) {
    const bool is_argument = !name.ends_with('?') && (shape.contains(name) || shape.contains(name + '?'));
    if (is_argument && !value.empty()) TRY(add_argument(shape, name, value, arguments));
  }
  return arguments;
}

}  // namespace

Visit::Visit(Service& service, Endpoint peer, Role role, const Login& login, Fields fields)
    : service_(service),
      peer_(std::move(peer)),
      caller_(caller_from(service, peer_, role, "console")),
      login_(login),
      fields_(std::move(fields)) {}

std::string Visit::address_in_account(std::string_view page, Fields more) const {
  more["name"] = account();
  return address_of(page, more);
}

Result<void> Visit::check_may(std::string_view operation) const {
  return check_role(caller_, operation_named(operation).role());
}

Result<Json> Visit::call(std::string_view operation, const Fields& fields, const Content& content) {
  const Operation& found = operation_named(operation);
  const Json arguments = TRY(arguments_among(fields, found));
  // So the console can say nothing that the API cannot, and the log reads the same for both.
  const std::string target = TRY(spell_arguments(found, arguments)).target;
  Result<Json> answer = Call::run(service_, caller_, found, arguments, content);
  log_request(service_, peer_, caller_, found, target.substr(0, target.find('?')), answer);
  return answer;
}

Html Visit::form(std::string_view action, const Fields& hidden, const Html& content) const {
  return element("form method=post" + attribute("action", address_of(action)),
                 hidden_fields({{"proof", login_.sign("form")}}) + hidden_fields(hidden) + content);
}

bool Visit::is_from_own_form() const { return is_same_secret(field("proof"), login_.sign("form")); }

std::string Visit::signature_of(const Fields& notice) const {
  Fields covered;
  for (const char* name : {"name", "card", "done", "failed"}) covered[name] = value_in(notice, name);
  return login_.sign("notice", address_of("", covered));
}

std::string Visit::address_with(const Notice& notice, std::string_view page, Fields fields) const {
  fields["name"] = account();
  fields["card"] = notice.card;
  fields[notice.is_failure ? "failed" : "done"] =
      notice.text.size() > longest_notice ? notice.text.substr(0, longest_notice) + "…" : notice.text;
  fields["signature"] = signature_of(fields);
  return address_of(page, fields) + '#' + notice.card;
}

Html Visit::notice_in(std::string_view card) const {
  if (field("card") != card || !is_same_secret(field("signature"), signature_of(fields_))) return {};
  return field("failed").empty() ? success(field("done")) : alert(field("failed"));
}

}  // namespace restante::admin::console
