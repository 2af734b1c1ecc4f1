"""A client of the admin API that holds every answer against the server's own OpenAPI description."""

import json
import re
import secrets
import urllib.parse

import jsonschema
from prometheus_client.parser import text_string_to_metric_families

from rig.admin import AdminClient
from support.store import StoreTest


def quoted(text):
    return urllib.parse.quote(text, safe="")


class Admin(AdminClient):
    def __init__(self, address, token=None):
        super().__init__(address, token)
        self.description = None
        self.called = set()

    def operations(self):
        self.description = self.description or json.loads(self.send("GET", "/v1/openapi.json")[1])
        return [(method.upper(), path, it) for path, methods in self.description["paths"].items() for method, it in methods.items()]

    def ok(self, method, target, body=None):
        status, answer, _ = self.send(method, target, body)
        assert status == 200, (method, target, status, answer)
        path = target.partition("?")[0]
        (operation,) = (it for its_method, pattern, it in self.operations() if its_method == method and re.fullmatch(re.sub("{.*?}", "[^/]+", pattern), path))
        self.called.add(operation["operationId"])
        if isinstance(body, dict):
            jsonschema.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        content = operation["responses"]["200"]["content"]
        if "application/json" not in content:
            return answer
        jsonschema.validate(json.loads(answer), content["application/json"]["schema"])
        return json.loads(answer)

    def refusal(self, method, target, body=None):
        """Such as "404 not_found: there is no such user"."""
        status, answer, _ = self.send(method, target, body)
        assert status != 200, (method, target, answer)
        return "{} {error}: {message}".format(status, **json.loads(answer))

    def metrics(self):
        """By name and label values, such as "object_operations_total write"."""
        families = text_string_to_metric_families(self.send("GET", "/metrics")[1].decode())
        return {" ".join([it.name.removeprefix("restante_"), *it.labels.values()]): it.value for family in families for it in family.samples}


class AdminTest(StoreTest):
    def admin_of(self, server):
        return Admin(re.search(r'admin_socket="?([^"\s]+)', server.log())[1])

    def write_token(self, name):
        token = secrets.token_hex(16)
        (self.directory / name).write_text(token + "\n")
        return token
