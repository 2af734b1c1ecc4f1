// Who gets into the console. A POST passes three guards against other sites:
//
//   The cookie is SameSite=Strict       It stays away from requests that another site causes.
//   The browser names the origin        Another port of this host is the same site, but another origin. This
//                                       also guards the login, which has no cookie yet.
//   The form holds a signature          It is bound to the login, and holds where a browser names no origin.

#include "core/admin/console/console.h"

#include <fmt/format.h>

#include <optional>

#include "core/admin/console/layout.h"
#include "core/admin/console/site.h"
#include "core/admin/console/widgets.h"
#include "core/admin/request_log.h"
#include "core/admin/tokens.h"
#include "io/text.h"

namespace restante::admin::console {
namespace {

constexpr std::string_view root = "/console";
constexpr std::string_view cookie_name = "restante_console";
constexpr std::size_t most_logouts = 10'000;

std::string_view page_in(std::string_view path) {
  return path.substr(std::min(path.size(), root.size() + 1));
}

// It is spelt anew, so whatever it was, it is now an address in the console.
std::string own_address(std::string_view address) {
  const std::string_view path = take_until(address, '?');
  const std::string_view page = has_path(path) ? page_in(path) : "";
  return address_of(std::ranges::all_of(page, is_letter) ? page : "", parse_fields(address));
}

Response login_page(unsigned status, const std::string& next, std::string_view complaint) {
  const Html fields =
      hidden_fields({{"next", next}}) +
      text_field("Token", "token", {}, "type=password autocomplete=current-password required autofocus") +
      button("Log in", true);
  const Html content = element("h1", "Log in") + hint("Use one of this server's admin tokens.") +
                       element("form method=post" + attribute("action", address_of("login")), fields) +
                       (complaint.empty() ? Html() : alert(complaint));
  return {status, page_of("Log in", {}, element("section id=login class=narrow", content))};
}

class Gate : Pinned {
 public:
  Gate(Service& service, const Endpoint& peer, const wire::HttpHead& head, std::string_view body)
      : service_(service),
        peer_(peer),
        head_(head),
        page_(page_in(head.path)),
        fields_(parse_fields(head.method == "POST" ? body : head.query)) {}

  // An error is one of the token files.
  Result<Response> answer() {
    if (head_.method == "POST") return post();
    if (head_.method == "GET" || head_.method == "HEAD") return get();
    return Response{405, "", "Allow: GET, HEAD, POST\r\n"};
  }

 private:
  Disk& disk() { return service_.mail.ports().disk; }
  std::string next() const { return own_address(value_in(fields_, "next")); }

  Result<Response> get() {
    if (page_ == "login")
      return login_page(200, next(), fields_.contains("refused") ? "That token is not valid." : "");
    TRY(resume());

    if (!visit_) return login_page(200, own_address(head_.path + '?' + head_.query), "");
    return show(*visit_, page_);
  }

  Result<Response> post() {
    if (is_from_other_origin())
      return refusal({Errc::denied, "another site has sent this form, so nothing was changed"});
    if (page_ == "login") return log_in();
    TRY(resume());
    if (!visit_) return login_page(403, "", "Your login has ended, so nothing was changed.");
    if (!visit_->is_from_own_form())
      return refusal({Errc::denied, "this form is not from your present login, so nothing was changed"});
    return page_ == "logout" ? log_out(visit_->login()) : submit(*visit_, page_);
  }

  // Browsers send Sec-Fetch-Site only over TLS and on loopback, and Origin with every POST.
  bool is_from_other_origin() const {
    if (const std::string_view site = head_.field("sec-fetch-site"); !site.empty())
      return site != "same-origin";
    std::string_view origin = head_.field("origin");
    if (origin.empty()) return false;
    return !(take_prefix(origin, "https://") || take_prefix(origin, "http://")) ||
           !equals_ignoring_case(origin, head_.field("host"));
  }

  // Sets `visit_` if the request has the cookie of a login that still lasts.
  Result<void> resume() {
    const std::vector<std::string_view> cookies = cookies_named(cookie_name, head_.field("cookie"));
    if (cookies.empty()) return {};
    std::optional<Login> login;
    const Role role = TRY(role_of_first(disk(), service_.options, [&](const std::string& token) {
      return std::ranges::any_of(cookies, [&](std::string_view cookie) {
        login = Login::from_cookie(cookie, token, service_.mail.now());
        return login && !service_.logouts.contains({login->end(), login->id()});
      });
    }));
    if (role != Role::none && login) visit_.emplace(service_, peer_, role, *login, fields_);
    return {};
  }

  Result<Response> log_in() {
    const std::string token = collapse_spaces(value_in(fields_, "token"));
    const Role role = TRY(role_of_token(disk(), service_.options, token));
    if (role == Role::none) {
      log_wrong_token(service_, peer_);
      return redirect_to(address_of("login", {{"next", next()}, {"refused", "yes"}}));
    }
    const Duration lasts = service_.options.console_login_time;
    const Login login(token, service_.mail.ports().random.next(), service_.mail.now() + lasts);
    service_.mail.ports().log.info("console_login", {{"from", peer_.text()}, {"role", name_of(role)}});
    return with_cookie(redirect_to(next()), login.cookie(), lasts);
  }

  Response log_out(const Login& login) {
    auto& logouts = service_.logouts;
    logouts.emplace(login.end(), login.id());
    if (logouts.size() > most_logouts) logouts.erase(logouts.begin());
    return with_cookie(redirect_to(address_of("login")), "", 0s);
  }

  Response with_cookie(Response response, std::string_view value, Duration lasts) const {
    // TLS may also end at a proxy.
    const bool is_secure = service_.options.uses_tls || head_.field("origin").starts_with("https://");
    response.fields += fmt::format("Set-Cookie: {}={}; Path={}; Max-Age={}; HttpOnly; SameSite=Strict{}\r\n",
                                   cookie_name, value, root, lasts / 1s, is_secure ? "; Secure" : "");
    return response;
  }

  Service& service_;
  const Endpoint& peer_;
  const wire::HttpHead& head_;
  std::string_view page_;
  Fields fields_;
  std::optional<Visit> visit_;
};

}  // namespace

bool has_path(std::string_view path) {
  return path.starts_with(root) && (path.size() == root.size() || path[root.size()] == '/');
}

Response answer(Service& service, const Endpoint& peer, const wire::HttpHead& head, std::string_view body) {
  Result<Response> response = Gate(service, peer, head, body).answer();
  return response ? *std::move(response) : refusal(log_unfit_tokens(service, response.error()));
}

}  // namespace restante::admin::console
