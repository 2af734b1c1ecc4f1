#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

#include "core/admin/console/fields.h"
#include "core/admin/console/login.h"
#include "core/admin/html.h"
#include "core/admin/operation.h"
#include "core/admin/service.h"

namespace restante::admin::console {

// What has come of a form, to be shown in its card.
struct Notice {
  std::string card;
  std::string text;
  bool is_failure = false;
};

// One request of someone who has logged in.
class Visit : Pinned {
 public:
  Visit(Service& service, Endpoint peer, Role role, const Login& login, Fields fields);

  Service& service() { return service_; }
  Role role() const { return caller_.role; }
  const Login& login() const { return login_; }

  // Those of the query, or of the form that was posted.
  const Fields& fields() const { return fields_; }
  std::string field(const std::string& name) const { return value_in(fields_, name); }
  std::string account() const { return field("name"); }
  std::string address_in_account(std::string_view page, Fields more = {}) const;

  Result<void> check_may(std::string_view operation) const;  // Errc::denied.
  // Takes those of `fields` that are arguments of the operation, and not empty.
  Result<Json> call(std::string_view operation, const Fields& fields, const Content& content = {});
  Result<Json> call(std::string_view operation) { return call(operation, {{"name", account()}}); }

  // A form that posts to `action`, with the value that shows that it is one of this login's own.
  Html form(std::string_view action, const Fields& hidden, const Html& content) const;
  bool is_from_own_form() const;

  // A notice travels in the address that a form leads to. It is signed, so no link can make one up.
  std::string address_with(const Notice& notice, std::string_view page, Fields fields) const;
  Html notice_in(std::string_view card) const;

 private:
  std::string signature_of(const Fields& notice) const;

  Service& service_;
  Endpoint peer_;
  Caller caller_;
  Login login_;
  Fields fields_;
};

}  // namespace restante::admin::console
