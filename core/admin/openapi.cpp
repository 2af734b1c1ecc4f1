#include "core/admin/openapi.h"

#include <nlohmann/json.hpp>

#include "core/admin/operation.h"
#include "io/text.h"

namespace restante::admin {
namespace {

Json as_json(Json schema) { return {{"application/json", {{"schema", std::move(schema)}}}}; }
Json as_mail(const Operation& operation) { return {{operation.media_type, Json::object()}}; }

Json describe(const Operation& operation) {
  Json described{
      {"operationId", operation.name}, {"summary", operation.summary}, {"x-role", name_of(operation.role())}};
  const Json shape = operation.argument_shape();
  Json in_body = Json::object();
  for (const auto& [field, inner] : shape.items()) {
    const std::string name = field.substr(0, field.find('?'));
    if (operation.has_json_body() && !operation.is_in_path(name)) {
      in_body[field] = inner;
      continue;
    }
    described["parameters"].push_back({{"name", name},
                                       {"in", operation.is_in_path(name) ? "path" : "query"},
                                       {"required", name == field},
                                       {"schema", json_schema(inner, false)}});
  }
  if (!in_body.empty())
    described["requestBody"] = {{"required", true}, {"content", as_json(json_schema(in_body, false))}};
  if (operation.mail == Operation::Mail::taken)
    described["requestBody"] = {{"required", true}, {"content", as_mail(operation)}};
  const bool gives_mail = operation.mail == Operation::Mail::given;
  described["responses"] = {
      {"200",
       {{"description", "Done"},
        {"content",
         gives_mail ? as_mail(operation) : as_json(json_schema(Json::parse(operation.answer), true))}}},
      {"default", {{"$ref", "#/components/responses/error"}}}};
  return described;
}

}  // namespace

Json openapi(std::string_view version) {
  Json document = Json::parse(R"({
    "openapi": "3.1.0",
    "info": {"title": "Restante admin API"},
    "security": [{"token": []}],
    "components": {
      "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Not on the admin socket"}},
      "responses": {"error": {"description": "Failed; with outcome_unknown, it may have been done even so"}}}})");
  document["info"]["version"] = version;
  document["components"]["responses"]["error"]["content"] =
      as_json(json_schema({{"error", "string"}, {"message", "string"}}, true));
  for (const Operation& operation : all_operations())
    document["paths"][std::string(operation.path)][to_lower(operation.method)] = describe(operation);
  return document;
}

}  // namespace restante::admin
