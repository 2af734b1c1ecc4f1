#pragma once

#include <string>
#include <string_view>

#include "core/admin/service.h"
#include "core/wire/http.h"

// The pages for a help desk, under /console. They have their own login, and take no Authorization field.
namespace restante::admin::console {

struct Response {
  unsigned status = 200;
  std::string body;    // HTML.
  std::string fields;  // Each ends in CRLF.
};

bool has_path(std::string_view path);
// For a Service with a monitor.
Response answer(Service& service, const Endpoint& peer, const wire::HttpHead& head, std::string_view body);

}  // namespace restante::admin::console
